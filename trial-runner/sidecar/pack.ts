import { lstat } from 'node:fs/promises';
import { basename, dirname, relative, resolve } from 'node:path';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { create } from 'tar';
import { liesOn } from '../runner/volume.ts';

/** The archive's one top entry has the last name of `path`. A symbolic link inside is stored as a link. */
export async function pack(volume: string, path: string, output: Writable): Promise<void> {
  const target = resolve(volume, path);
  const inside = relative(volume, target);
  if (inside === '' || inside.split('/')[0] === '..') throw new Error(`${path} does not lie under ${volume}`);
  const stats = await lstat(target).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' || error.code === 'ENOTDIR' ? new Error(`${path} is not on the volume`) : error;
  });
  if (stats.isSymbolicLink() || !liesOn(volume, target)) {
    throw new Error(`${path} is a symbolic link, or lies behind one`);
  }
  if (!stats.isFile() && !stats.isDirectory()) throw new Error(`${path} is neither a file nor a folder`);

  // One file at a time, in small reads, since the helper's memory limit is small and a checkpoint is not.
  const options = { cwd: dirname(target), follow: false, portable: true, jobs: 1, maxReadSize: 1024 * 1024 };
  // To tar, a name that begins with `@` is another archive to copy from.
  const name = basename(target).replace(/^@/, './@');
  await pipeline(create(options, [name]), output, { end: false });
}
