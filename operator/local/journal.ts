import { closeSync, fstatSync, ftruncateSync, openSync, readSync, statSync, writeFileSync } from 'node:fs';
import * as z from 'zod';
import { trialSpecSchema, trialStatusSchema } from '../api/trial.ts';
import { parseStored, replaceFile } from './stored-files.ts';

const CHUNK_BYTES = 256 * 1024;
/** The journal is compacted when it has more than this many lines for each trial, plus the spare lines. */
const LINES_PER_TRIAL = 3;
const SPARE_LINES = 2000;

const entrySchema = z.object({ spec: trialSpecSchema, status: trialStatusSchema.optional() });
export type JournalEntry = z.output<typeof entrySchema>;

interface Position {
  offset: number;
  /** In bytes, with the line feed. */
  length: number;
}

const lineOf = ({ spec, status }: JournalEntry): Buffer => Buffer.from(`${JSON.stringify({ spec, status })}\n`);

/**
 * The complete lines from `offset` on. What follows the last line feed is still being written, or was cut short by
 * a kill. No decision has been acted on that depends on it.
 */
function* linesFrom(file: number, offset: number): Generator<Buffer> {
  for (let size = CHUNK_BYTES; ; ) {
    const buffer = Buffer.allocUnsafe(size);
    const chunk = buffer.subarray(0, readSync(file, buffer, 0, size, offset));
    let start = 0;
    for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', start)) {
      yield chunk.subarray(start, end + 1);
      start = end + 1;
    }
    if (chunk.length < size) return;
    if (start === 0) size *= 2;
    offset += start;
  }
}

/**
 * A file with one `{spec, status}` on each line, in which the last line for a trial counts. Only the positions of
 * those lines are kept in memory. One process writes it, and any number may read it meanwhile.
 */
export class Journal {
  readonly #path: string;
  #file: number | undefined;
  /** By trial number. */
  #latest: Position[] = [];
  #trials = 0;
  #lines = 0;
  #bytes = 0;

  constructor(path: string) {
    this.#path = path;
  }

  get trialCount(): number {
    return this.#trials;
  }

  /** Checks and indexes the lines that are new since the last call. Returns their trials' numbers, in rising order. */
  readNewLines(): number[] {
    const inode = statSync(this.#path, { throwIfNoEntry: false })?.ino;
    if (inode === undefined) return [];
    // A compaction puts a new file in its place.
    if (this.#file === undefined || fstatSync(this.#file).ino !== inode) {
      this.#reopen('r');
      this.#clearIndex();
    }
    const changed = new Set<number>();
    for (const line of linesFrom(this.#openFile, this.#bytes)) {
      const { spec } = parseStored(entrySchema, line.toString(), `${this.#path}, line ${this.#lines + 1},`);
      this.#index(spec.number, line.length);
      changed.add(spec.number);
    }
    return [...changed].sort((a, b) => a - b);
  }

  get(trial: number): JournalEntry | undefined {
    const position = this.#latest[trial];
    return position && this.#entryAt(position);
  }

  /** By rising trial number. */
  *entries(): Generator<JournalEntry> {
    for (const position of this.#latest) if (position) yield this.#entryAt(position);
  }

  /** Call it after `readNewLines`, and only with the folder's lock. It drops a last line that was cut short. */
  startWriting(): void {
    this.#reopen('a+');
    ftruncateSync(this.#openFile, this.#bytes);
  }

  append(entry: JournalEntry): void {
    const line = lineOf(entry);
    writeFileSync(this.#openFile, line);
    this.#index(entry.spec.number, line.length);
    if (this.#lines > LINES_PER_TRIAL * this.#trials + SPARE_LINES) this.compact();
  }

  /** Replaces the file with one that has only each trial's last line, passed through `change` if that is given. */
  compact(change?: (entry: JournalEntry) => JournalEntry): void {
    const written: [trial: number, length: number][] = [];
    const lines = this.#latest.entries().flatMap(([trial, position]) => {
      if (!position) return [];
      const line = change ? lineOf(change(this.#entryAt(position))) : this.#lineAt(position);
      written.push([trial, line.length]);
      return [line];
    });
    replaceFile(this.#path, lines);
    this.#reopen('a+');
    this.#clearIndex();
    for (const [trial, length] of written) this.#index(trial, length);
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  get #openFile(): number {
    if (this.#file === undefined) throw new Error(`${this.#path} is not open`);
    return this.#file;
  }

  #reopen(flags: 'r' | 'a+'): void {
    this.close();
    this.#file = openSync(this.#path, flags);
  }

  /** The line was checked when it was indexed. */
  #entryAt(position: Position): JournalEntry {
    return JSON.parse(this.#lineAt(position).toString());
  }

  #lineAt({ offset, length }: Position): Buffer {
    const line = Buffer.allocUnsafe(length);
    if (readSync(this.#openFile, line, 0, length, offset) < length) {
      throw new Error(`${this.#path} was shortened by another program`);
    }
    return line;
  }

  /** Records the file's next line. */
  #index(trial: number, length: number): void {
    if (!this.#latest[trial]) this.#trials++;
    this.#latest[trial] = { offset: this.#bytes, length };
    this.#lines++;
    this.#bytes += length;
  }

  #clearIndex(): void {
    this.#latest = [];
    this.#trials = 0;
    this.#lines = 0;
    this.#bytes = 0;
  }
}
