import { MAX_RESULT_BYTES } from '../../../../protocol/host.ts';
import { LineReader } from '../../lines.ts';
import type { LineMetrics } from '../metric-line.ts';
import { mayBeCut, quote, type ReaderContext } from '../reading.ts';
import { CsvTable, headerIn } from './csv-table.ts';
import { GrowingFile } from './growing-file.ts';
import { SeenRows } from './seen-rows.ts';

export const hasTableName = (path: string): boolean => /\.[ct]sv$/i.test(path);

export interface FileOptions extends ReaderContext {
  hasPatterns: boolean;
  /** The attempt continues from a checkpoint, so its script may keep the rows of earlier attempts. */
  resumes: boolean;
}

/** What is new in a file: lines, or rows if it is a table. */
export interface FileNews {
  lines: string[];
  rows: LineMetrics[];
}

/** Follows one file of `metrics.file`. What an earlier attempt wrote is skipped. */
export class MetricsFile {
  readonly #file: GrowingFile;
  readonly #options: FileOptions;
  readonly #reader = new LineReader(MAX_RESULT_BYTES);
  readonly #seen: SeenRows;
  /** Undefined until its first line has shown what it is. */
  #format: CsvTable | 'lines' | undefined;
  /** The lines so far of an object that is spread over several, as `json.dump(indent=2)` writes it. */
  #multiline: string | undefined;
  /** An earlier attempt's table, until this attempt has given a row. */
  #inherited: { rows: number; modifiedAt: number | undefined } | undefined;
  #hasMore = false;

  constructor(path: string, isInherited: boolean, options: FileOptions) {
    this.#file = new GrowingFile(path);
    this.#seen = new SeenRows(options.objective);
    let isQuiet = isInherited;
    this.#options = { ...options, warn: (...warning) => isQuiet || options.warn(...warning) };
    if (isInherited) this.#skipInherited();
    isQuiet = false;
  }

  /** The last read did not reach the file's end. */
  get hasMore(): boolean {
    return this.#hasMore;
  }

  /** Undefined when nothing new is there. */
  read(): FileNews | undefined {
    const next = this.#file.read();
    this.#hasMore = next?.hasMore ?? false;
    if (!next) return this.#inherited && this.#seen.rows < this.#inherited.rows ? this.#restart() : undefined;
    const news: FileNews = { lines: [], rows: [] };
    if (next.isRewritten) {
      // A table's unfinished row comes again, whole.
      const last = this.#reader.flush();
      if (!(this.#format instanceof CsvTable)) this.#add(last, news);
      this.#format = this.#multiline = undefined;
      this.#seen.onRewrite();
    }
    this.#add(this.#reader.push(next.bytes), news);
    return news;
  }

  /** The last line, which had no line ending. A row that a crash has cut may have lost digits. */
  flush(hasCrashed: boolean): FileNews {
    const news: FileNews = { lines: [], rows: [] };
    // The script has written the same table again.
    if (this.#inherited && this.#inherited.modifiedAt !== this.#file.modifiedAt) {
      for (let next = this.#restart(); next; next = this.read()) for (const row of next.rows) news.rows.push(row);
    }
    const [last] = this.#reader.flush();
    // A sentence may end with a full stop, so a cleanly ended file of lines is taken as it is.
    const isCut =
      this.#format instanceof CsvTable
        ? hasCrashed || mayBeCut(last ?? '', false)
        : hasCrashed && mayBeCut(last ?? '', true);
    if (last !== undefined && isCut) {
      const message = `In ${this.#file.path}, the last line "${quote(last)}" is not finished, so it is skipped.`;
      this.#options.warn('MetricFileDamaged', 'cut', message);
    } else if (last !== undefined) this.#add([last], news);
    if (this.#format instanceof CsvTable) this.#format.end();
    this.#multiline = undefined;
    return news;
  }

  #skipInherited(): void {
    while (this.#format !== 'lines' && this.read());
    this.flush(false);
    if (this.#format !== 'lines' && this.#seen.rows > 0 && !this.#options.resumes) {
      this.#inherited = { rows: this.#seen.rows, modifiedAt: this.#file.modifiedAt };
    }
    this.#file.skipToEnd();
  }

  /** A retry trains from the beginning, and with the same seed it writes the very rows that were there before. */
  #restart(): FileNews | undefined {
    if (this.#seen.rows === 0) return undefined;
    this.#inherited = this.#format = undefined;
    this.#seen.forget();
    this.#reader.flush();
    this.#file.rewind();
    return this.read();
  }

  #add(lines: (string | undefined)[], news: FileNews): void {
    for (const written of lines) {
      const line = (this.#format ? written : written?.replace(/^\uFEFF/, '')) ?? '';
      if (line === '' && !this.#format) continue;
      this.#format ??= this.#startsTable(line) ? new CsvTable(this.#file.path, this.#options) : 'lines';
      if (this.#format === 'lines') this.#addLine(line, news.lines);
      else if (written === undefined) this.#format.warnOfRow('...', 'is over 1 MiB');
      else this.#addRow(this.#format.add(line), news.rows);
    }
  }

  #addRow(row: LineMetrics | undefined, rows: LineMetrics[]): void {
    if (!row || row.size === 0 || !this.#seen.isNew(row)) return;
    // New rows before the end of the old ones show that the old ones are gone.
    if (this.#inherited && this.#seen.rows === 1) {
      this.#seen.forget();
      this.#seen.isNew(row);
    }
    this.#inherited = undefined;
    rows.push(row);
  }

  #addLine(line: string, lines: string[]): void {
    if (line === '{') this.#multiline = '';
    const joined = this.#multiline === undefined ? undefined : this.#multiline + line;
    // Only the object's first and last lines are not indented.
    const continues = joined !== undefined && (line === '{' || /^\s/.test(line)) && joined.length < MAX_RESULT_BYTES;
    this.#multiline = continues ? joined : undefined;
    if (!continues) lines.push(line === '}' ? (joined ?? line) : line);
  }

  /** Keras's own example names its CSV `training.log`, and a `.csv` may hold `name=value` lines. */
  #startsTable(line: string): boolean {
    const { objective, hasPatterns } = this.#options;
    const { names } = headerIn(line.slice(0, 64 * 1024));
    const isNamed = hasTableName(this.#file.path);
    if (objective !== undefined && names.includes(objective) && (isNamed || names.length > 1)) {
      return !hasPatterns || !names.some((name) => /^[-+.]?\d/.test(name));
    }
    if (hasPatterns || /^\{|^[^#].*= *[-+.]?\d/.test(line)) return false;
    return isNamed || (names.length > 1 && names.some((name) => name === 'epoch' || name === 'step'));
  }
}
