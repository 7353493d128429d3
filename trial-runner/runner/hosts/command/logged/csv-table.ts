import { parse } from 'csv-parse/sync';
import { REPORT_BOUNDS } from '../../../../protocol/notices.ts';
import type { LineMetrics } from '../metric-line.ts';
import { readNumber, readValueAt } from '../numbers.ts';
import { isCounter, NOT_ONE_NUMBER, quote, type ReaderContext } from '../reading.ts';

const DELIMITERS = [',', '\t', ';'];
const NO_VALUE = /^(?:|na|n\/a|#n\/a|<na>|none|null|-)$/i;
/** A column with these holds rows of different series under the same names. */
const SPLIT = /^(?:train(?:ing)?|val(?:id(?:ation)?)?|eval|dev|test)$/i;
const MAX_RECORD_LINES = 100;

/** Undefined while a quoted cell is open. */
function cellsOf(line: string, delimiter: string): string[] | undefined {
  if (!line.includes('"')) return line.split(delimiter).map((cell) => cell.trim());
  try {
    const [cells = []] = parse(line, { delimiter, relax_quotes: true, ltrim: delimiter !== '\t' });
    return cells.map((cell) => cell.trim());
  } catch {
    return undefined;
  }
}

/** The line's cells under the delimiter that gives the most. NumPy puts `#` before a header. */
export function headerIn(line: string): { names: string[]; delimiter: string } {
  const text = line.replace(/^# ?/, '');
  return DELIMITERS.map((delimiter) => ({ names: cellsOf(text, delimiter) ?? [], delimiter })).reduce((best, other) =>
    other.names.length > best.names.length ? other : best,
  );
}

function numberIn(cell: string): number | boolean | undefined {
  const number = readNumber(cell);
  if (number !== undefined) return number;
  const found = readValueAt(cell, 0);
  return found && /^(?: ?%|["'\])>,].*| ?(?:±|\+\/?-).*)?$/.test(cell.slice(found.end)) ? found.value : undefined;
}

/** Turns the lines of one CSV or TSV file into rows of metrics. A row that is damaged gives a warning. */
export class CsvTable {
  readonly #path: string;
  readonly #context: ReaderContext;
  #header: ReturnType<typeof headerIn> | undefined;
  #hasRows = false;
  /** The lines so far of a row with a line break in a quoted cell. */
  #open: string[] = [];
  #headless: string | undefined;

  constructor(path: string, context: ReaderContext) {
    this.#path = path;
    this.#context = context;
  }

  add(line: string): LineMetrics | undefined {
    if (this.#takeHeader(line) || line.startsWith('#')) return undefined;
    if (!this.#header) {
      this.#headless ??= line;
      return undefined;
    }
    const { names, delimiter } = this.#header;
    const isWholeRow = this.#open.length > 0 && !line.includes('"') && line.split(delimiter).length === names.length;
    if (isWholeRow || this.#open.length > MAX_RECORD_LINES) this.#dropOpenRow();
    const text = this.#open.length > 0 ? `${this.#open.join('\n')}\n${line}` : line;
    const cells = cellsOf(text, delimiter);
    if (!cells) {
      this.#open.push(line);
      return undefined;
    }
    this.#open = [];
    if (cells.every((cell) => cell === '')) return undefined;
    const needed = names.findLastIndex(Boolean) + 1;
    if (cells.length >= needed && cells.slice(names.length).every((cell) => cell === ''))
      return this.#row(names, cells, text);
    this.warnOfRow(text, `does not have the header's ${names.length} cells`);
    return undefined;
  }

  end(): void {
    this.#dropOpenRow();
    if (this.#headless !== undefined && !this.#hasRows) this.warnOfRow(this.#headless, 'has no header above it');
  }

  warnOfRow(line: string, problem: string): void {
    const message = `In ${this.#path}, the row "${quote(line)}" ${problem}, so it is skipped. Other rows are still read.`;
    this.#context.warn('MetricFileDamaged', 'csv', message);
  }

  /** A title may come before the header, and a script that appends may write the header again. */
  #takeHeader(line: string): boolean {
    const { objective } = this.#context;
    const mentionsObjective = objective !== undefined && line.includes(objective);
    if (this.#open.length > 0 || (this.#hasRows && !mentionsObjective)) return false;
    const header = headerIn(line);
    const hasNumbers = header.names.some((name) => /^[-+.]?\d/.test(name) || readNumber(name) !== undefined);
    const hasObjective = objective !== undefined && header.names.includes(objective);
    const isWider = header.names.filter(Boolean).length > (this.#header?.names.filter(Boolean).length ?? 0);
    const isKnown = this.#header?.names.includes(objective ?? '\n');
    if (hasObjective ? hasNumbers && this.#hasRows : hasNumbers || this.#hasRows || !isWider || isKnown) return false;
    this.#header = header;
    const { names } = header;
    for (const name of this.#context.wanted) {
      if (names.indexOf(name) === names.lastIndexOf(name)) continue;
      const message = `${this.#path} has two columns named "${name}", so neither is read. Rename one.`;
      this.#context.warn('MetricAmbiguous', name, message);
      header.names = header.names.map((other) => (other === name ? '' : other));
    }
    return true;
  }

  #row(names: string[], cells: string[], text: string): LineMetrics {
    const { wanted, warn } = this.#context;
    this.#hasRows = true;
    const metrics: LineMetrics = new Map();
    let split: string | undefined;
    names.forEach((name, index) => {
      const cell = cells[index] ?? '';
      if (cell === '' || name === '' || name.length > REPORT_BOUNDS.metricName) return;
      const value = numberIn(cell);
      if (value !== undefined) metrics.set(name, value);
      else if (SPLIT.test(cell)) split = cell;
      else if (wanted.has(name) && !NO_VALUE.test(cell)) {
        warn('MetricUnreadable', name, `"${name}" in the row "${quote(text)}" of ${this.#path} ${NOT_ONE_NUMBER}`);
      }
    });
    if (split === undefined) return metrics;
    return new Map([...metrics].map(([name, value]) => [isCounter(name) ? name : `${split}/${name}`, value]));
  }

  #dropOpenRow(): void {
    if (this.#open[0] !== undefined) this.warnOfRow(this.#open[0], 'has a quote that is never closed');
    this.#open = [];
  }
}
