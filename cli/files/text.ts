import { closeSync, openSync, readSync } from 'node:fs';
import { InputError } from './input-error.ts';

/** The API server accepts no request larger than this. */
const MAX_FILE_BYTES = 3 * 1024 * 1024;

const CAUSES: Record<string, string> = { ENOENT: 'no such file', EISDIR: 'is a folder', EACCES: 'permission denied' };

/** Reads a file, or standard input for `-`. Like kubectl, it accepts UTF-8, or UTF-16 with a byte-order mark. */
export function readText(path: string, warn: (message: string) => void): string {
  const bytes = readBounded(path);
  const mark = bytes.subarray(0, 2).toString('hex');
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes);
  if (text.includes('\0')) {
    throw new InputError(`${path}: is not UTF-8 text, nor UTF-16 with a byte-order mark; save it as UTF-8`);
  }
  const damaged = text.indexOf('\uFFFD');
  if (damaged >= 0) {
    const line = text.slice(0, damaged).split('\n').length;
    warn(`line ${line}: a character is not valid UTF-8 and is read as \uFFFD; save the file as UTF-8`);
  }
  return text.replace(/\r\n?/g, '\n');
}

function readBounded(path: string): Buffer {
  const buffer = Buffer.allocUnsafe(MAX_FILE_BYTES + 1);
  let length = 0;
  let descriptor: number | undefined;
  try {
    descriptor = path === '-' ? 0 : openSync(path, 'r');
    for (let count = 1; count > 0 && length < buffer.length; length += count) {
      count = readSync(descriptor, buffer, length, buffer.length - length, null);
    }
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new InputError(`${path}: ${CAUSES[code] ?? message}`);
  } finally {
    if (descriptor) closeSync(descriptor);
  }
  if (length > MAX_FILE_BYTES) throw new InputError(`${path}: is larger than the limit of 3 MiB for a file`);
  return buffer.subarray(0, length);
}
