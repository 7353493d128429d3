import { chmodSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { extract } from 'tar';
import { type Receipt, ReceiptCounter } from '../protocol/receipt.ts';
import { FILE_MODE, isOnVolume, makeFolders } from '../runner/volume.ts';

/** An exec's input does not reliably end, so the size says where the archive does. */
async function* firstBytes(input: AsyncIterable<Uint8Array>, bytes: number, counter: ReceiptCounter) {
  for await (const chunk of input) {
    counter.add(chunk);
    yield chunk;
    if (counter.bytes >= bytes) return;
  }
}

function makeOwnFolder(volume: string, path: string): void {
  if (relative(volume, path).split('/')[0] === '..') throw new Error(`${path} is not under ${volume}`);
  makeFolders(path);
  if (!isOnVolume(volume, path)) throw new Error(`${path} is a symbolic link, or is behind one`);
}

/** Adds a tar's files to a folder of the volume. None appears before the whole archive has been checked. */
export async function unpack(
  volume: string,
  path: string,
  input: AsyncIterable<Uint8Array>,
  expected: Receipt,
): Promise<void> {
  const target = resolve(volume, path);
  makeOwnFolder(volume, target);
  const draft = mkdtempSync(join(target, '.incoming-'));
  try {
    const counter = new ReceiptCounter();
    const chunks = firstBytes(input, expected.bytes, counter);
    const archive = Readable.from({ [Symbol.asyncIterator]: () => ({ next: () => chunks.next() }) });
    await extract({ input: archive, cwd: draft, strict: true, preserveOwner: false });
    for await (const _ of chunks);
    if (counter.receipt().sha256 !== expected.sha256) throw new Error('the files arrived with a wrong checksum');
    for (const entry of readdirSync(draft, { recursive: true, withFileTypes: true })) {
      if (!entry.isFile()) continue;
      const source = join(entry.parentPath, entry.name);
      const destination = join(target, relative(draft, source));
      makeOwnFolder(volume, dirname(destination));
      // The trainable may be another user.
      chmodSync(source, FILE_MODE);
      renameSync(source, destination);
    }
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
