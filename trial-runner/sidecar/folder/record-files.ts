import { randomBytes } from 'node:crypto';
import { closeSync, fsyncSync, openSync, readdirSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import * as z from 'zod';
import { type Entry, entrySchema, MAX_ENTRY_BYTES } from '../../protocol/record.ts';
import { FILE_MODE, isFolder, openPlainFile, parseJson } from '../../runner/volume.ts';

// Each file is written once, under a new name, so the volume need not append, rename or lock. Which entry counts does
// not depend on the files' order, so any number of pods may write and merge them at once.

const SEGMENT = /^objects-[0-9a-f]{16}\.jsonl$/;
const CHUNK_BYTES = 2 * MAX_ENTRY_BYTES;
const LINES_PER_TURN = 100;
export const FILES_TO_MERGE = 32;
/** The last line of a whole file. Without it, a pod may still be writing the file, so it is read but never merged. */
const END = '{"end":true}\n';

const lineSchema = entrySchema.extend({ term: z.int().min(0) });
type Line = z.output<typeof lineSchema>;
type Place = Omit<Line, 'object' | 'key'> & { file: string; offset: number; length: number };

/** Another pod has merged a file into a new one, so the folder has to be listed again. */
export class FileMerged extends Error {}

export function filesIn(dir: string): string[] {
  if (!isFolder(dir)) return [];
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry) => (entry.isFile() ? entry.name : []));
}

const segmentsIn = (dir: string): string[] => filesIn(dir).filter((name) => SEGMENT.test(name));

function open(path: string): number {
  const opened = openPlainFile(path);
  if (!opened) throw new FileMerged(`${path} was deleted while the record was being read`);
  return opened.file;
}

/** A last line without a line feed was cut short. A line that is longer than any entry ends the file. */
function* linesOf(file: number, buffer: Buffer): Generator<{ text: string; offset: number; length: number }> {
  for (let offset = 0; ; ) {
    const chunk = buffer.subarray(0, readSync(file, buffer, 0, buffer.length, offset));
    let start = 0;
    for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', start)) {
      yield { text: chunk.toString('utf8', start, end), offset: offset + start, length: end + 1 - start };
      start = end + 1;
    }
    if (start === 0) return;
    offset += start;
  }
}

function isLater(a: Place, b: Place): boolean {
  const byVersion = a.version.length - b.version.length || a.version.localeCompare(b.version);
  return (a.term - b.term || byVersion || a.time - b.time) > 0;
}

/** Where the entry that counts for each key is. The entries themselves stay on the volume. */
export class RecordIndex {
  /** The lines that are whole, but are not entries. */
  damaged = 0;
  readonly #dir: string;
  readonly #places = new Map<Entry['key'], Place>();

  private constructor(dir: string) {
    this.#dir = dir;
  }

  static async of(dir: string, files = segmentsIn(dir)): Promise<RecordIndex> {
    const index = new RecordIndex(dir);
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    for (const name of files) await index.#add(name, buffer);
    return index;
  }

  get keys(): Entry['key'][] {
    return [...this.#places.keys()];
  }

  bytesOf(key: Entry['key']): number {
    return this.#places.get(key)?.length ?? 0;
  }

  objectOf(key: Entry['key']): Entry['object'] | undefined {
    return parseJson(this.lineOf(key).toString(), lineSchema)?.object;
  }

  lineOf(key: Entry['key']): Buffer {
    const place = this.#places.get(key);
    if (!place) return Buffer.alloc(0);
    const file = open(join(this.#dir, place.file));
    try {
      const line = Buffer.alloc(place.length);
      readSync(file, line, 0, place.length, place.offset);
      return line;
    } finally {
      closeSync(file);
    }
  }

  async #add(name: string, buffer: Buffer): Promise<void> {
    const file = open(join(this.#dir, name));
    let count = 0;
    try {
      for (const { text, offset, length } of linesOf(file, buffer)) {
        if (++count % LINES_PER_TURN === 0) await nextTurn();
        if (`${text}\n` === END) break;
        const line = length > MAX_ENTRY_BYTES ? undefined : parseJson(text, lineSchema);
        if (!line) this.damaged++;
        else {
          const place = { term: line.term, version: line.version, time: line.time, file: name, offset, length };
          const known = this.#places.get(line.key);
          if (!known || isLater(place, known)) this.#places.set(line.key, place);
        }
      }
    } finally {
      closeSync(file);
    }
  }
}

const newSegment = (dir: string): string => join(dir, `objects-${randomBytes(8).toString('hex')}.jsonl`);

export function writeEntries(dir: string, term: number, entries: Entry[]): void {
  const text = entries.map((entry) => `${JSON.stringify({ term, ...entry })}\n`).join('') + END;
  const path = newSegment(dir);
  try {
    writeFileSync(path, text, { flag: 'wx', mode: FILE_MODE });
  } catch (error) {
    // On a full volume, each try would leave one more empty file.
    rmSync(path, { force: true });
    throw error;
  }
}

/** 0 unless the file is whole. */
function wholeSize(path: string): number {
  const opened = openPlainFile(path);
  if (!opened) return 0;
  try {
    const tail = Buffer.alloc(END.length);
    readSync(opened.file, tail, 0, END.length, Math.max(0, opened.size - END.length));
    return tail.toString() === END ? opened.size : 0;
  } finally {
    closeSync(opened.file);
  }
}

/**
 * Once there are many files, replaces the small ones with one. A file takes part only if the smaller ones together are
 * as large, so an entry is copied a logarithmic number of times.
 */
export async function mergeFiles(dir: string): Promise<void> {
  const names = segmentsIn(dir);
  if (names.length < FILES_TO_MERGE) return;
  const sized = names.map((name) => ({ name, size: wholeSize(join(dir, name)) })).filter(({ size }) => size > 0);
  sized.sort((a, b) => a.size - b.size);
  let [count, smaller] = [0, 0];
  for (const [place, { size }] of sized.entries()) {
    if (size <= smaller) count = place + 1;
    smaller += size;
  }
  if (count < 2) return;
  const merged = sized.slice(0, count).map(({ name }) => name);
  const index = await RecordIndex.of(dir, merged);
  const path = newSegment(dir);
  const file = openSync(path, 'wx', FILE_MODE);
  try {
    for (const [done, key] of index.keys.entries()) {
      if (done % LINES_PER_TURN === LINES_PER_TURN - 1) await nextTurn();
      writeFileSync(file, index.lineOf(key));
    }
    writeFileSync(file, END);
    fsyncSync(file);
  } catch (error) {
    rmSync(path, { force: true });
    throw error;
  } finally {
    closeSync(file);
  }
  for (const name of merged) rmSync(join(dir, name), { force: true });
}
