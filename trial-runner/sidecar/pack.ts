import { closeSync, readdirSync, readlinkSync, readSync, type Stats } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { create, WriteEntry } from 'tar';
import { type Receipt, ReceiptCounter } from '../protocol/receipt.ts';
import { recordDir } from '../protocol/record.ts';
import { isAbsent, isFolder, isOnVolume, openPlainFile } from '../runner/volume.ts';

const CHUNK_BYTES = 256 * 1024;
const ATTEMPT = /^attempt-\d+$/;

/** A running trial may delete a file at any time. */
async function statsOf(path: string): Promise<Stats | undefined> {
  return lstat(path).catch((error) => (isAbsent(error) ? undefined : Promise.reject(error)));
}

/** The first `size` bytes, since a header cannot be changed and the file may still be growing. */
function* contents(path: string, size: number): Generator<Uint8Array> {
  const opened = openPlainFile(path);
  if (!opened) throw new Error(`${path} was deleted while it was being read`);
  try {
    for (let left = size; left > 0; ) {
      const chunk = Buffer.allocUnsafe(Math.min(left, CHUNK_BYTES));
      const count = readSync(opened.file, chunk);
      if (count === 0) throw new Error(`${path} shrank while it was being read`);
      left -= count;
      yield chunk.subarray(0, count);
    }
  } finally {
    closeSync(opened.file);
  }
}

async function* entriesOf(source: string, path: string, only: string | undefined): AsyncGenerator<WriteEntry> {
  const stats = await statsOf(source);
  if (!stats) return;
  const { mtime, size } = stats;
  const mode = stats.mode & 0o755;
  const name = basename(source);
  if (stats.isFile() && (only === undefined || (name === only && ATTEMPT.test(basename(dirname(source)))))) {
    yield new WriteEntry({ path, mode, mtime, size }, size > 0 ? contents(source, size) : '');
  } else if (stats.isSymbolicLink() && only === undefined) {
    yield new WriteEntry({ path, type: 'SymbolicLink', linkpath: readlinkSync(source), mode, mtime });
  } else if (stats.isDirectory()) {
    if (only === undefined) yield new WriteEntry({ path: `${path}/`, type: 'Directory', mode, mtime });
    // The search for one name goes only down the layout's own folders, and never through checkpoints or data.
    const isOnTheWay = (child: string): boolean =>
      only === undefined || (ATTEMPT.test(name) ? child === only : /^(trials|(attempt-)?\d+)$/.test(child));
    for (const child of readdirSync(source).filter(isOnTheWay).sort()) {
      yield* entriesOf(join(source, child), `${path}/${child}`, only);
    }
  }
}

/**
 * Writes a tar whose paths begin with the last name of `path`. A symbolic link inside is stored as a link. With `only`,
 * it contains just the files of that name that are directly in attempts' folders.
 */
export async function pack(volume: string, path: string, output: Writable, only?: string): Promise<Receipt> {
  const target = resolve(volume, path);
  const inside = relative(volume, target);
  if (inside === '' || inside.split('/')[0] === '..') throw new Error(`${path} is not under ${volume}`);
  const stats = await statsOf(target);
  if (!stats && only === undefined) throw new Error(`${path} is not on the volume`);
  if (stats && (stats.isSymbolicLink() || !isOnVolume(volume, target))) {
    throw new Error(`${path} is a symbolic link, or is behind one`);
  }
  if (stats && !stats.isFile() && !stats.isDirectory()) throw new Error(`${path} is neither a file nor a folder`);
  return send(entriesOf(target, basename(target), only), output);
}

/** Writes a tar with an empty folder for each folder in `path` that has a record, dated by the record's last change. */
export function list(volume: string, path: string, output: Writable): Promise<Receipt> {
  const target = resolve(volume, path);
  if (!isFolder(target) || !isOnVolume(volume, target)) throw new Error(`${path} is not on the volume`);
  async function* folders(): AsyncGenerator<WriteEntry> {
    for (const name of readdirSync(target).sort()) {
      // It may be someone else's, such as lost+found.
      const stats = await statsOf(recordDir(join(target, name))).catch(() => undefined);
      if (stats?.isDirectory())
        yield new WriteEntry({ path: `${name}/`, type: 'Directory', mode: 0o755, mtime: stats.mtime });
    }
  }
  return send(folders(), output);
}

async function send(entries: AsyncGenerator<WriteEntry>, output: Writable): Promise<Receipt> {
  const counter = new ReceiptCounter();
  async function* counted(): AsyncGenerator<Uint8Array> {
    for await (const chunk of create({ jobs: 1 }, [entries])) {
      counter.add(chunk);
      yield chunk;
    }
  }
  await pipeline(counted, output, { end: false });
  return counter.receipt();
}
