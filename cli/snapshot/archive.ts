import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header, Pax } from 'tar';
import { InputError } from '../files/input-error.ts';
import { listSourceFiles, pathIn, type SourceFile } from './source-files.ts';

export interface Snapshot {
  /** A gzipped tar. */
  archive: Buffer;
  /** Depends on the files' paths, contents and executable bits, and on nothing else. */
  digest: string;
  paths: string[];
  notes: string[];
}

const MIB = 1024 * 1024;
/** The size limit of a ConfigMap. */
const MAX_ARCHIVE_BYTES = MIB;
/** Above this, the files are not even read. */
export const MAX_SOURCE_BYTES = 32 * MIB;
const BLOCK = 512;
/** Not 0, since Python cannot zip a file from before 1980. */
const FIXED_TIME = new Date('2000-01-01T00:00:00Z');

/** The experiment's file is left out, so that a changed budget does not count as changed code. */
export function takeSnapshot(folder: string, experiment?: { file: string; name: string }): Snapshot {
  const { files: all, notes } = listSourceFiles(folder, experiment?.name);
  const leftOut = experiment && pathIn(folder, experiment.file);
  const files = all.filter(({ path }) => path !== leftOut);
  if (files.length === 0) throw new InputError(`${folder} is empty, or all its files are ignored`);
  const bytes = totalBytes(files);
  if (bytes > MAX_SOURCE_BYTES) throw tooLarge(folder, `${sizeText(bytes)} before compression`, files);
  const tar = Buffer.concat([...files.flatMap((file) => entryOf(folder, file)), Buffer.alloc(2 * BLOCK)]);
  const archive = gzipSync(tar, { level: 9 });
  if (archive.length > MAX_ARCHIVE_BYTES) throw tooLarge(folder, `${sizeText(archive.length)} compressed`, files);
  const digest = createHash('sha256').update(tar).digest('hex');
  return { archive, digest, paths: files.map(({ path }) => path), notes };
}

/** Every file is readable by all, since the trainable may run as a different user from the one who unpacks it. */
function entryOf(folder: string, { path, executable }: SourceFile): Uint8Array[] {
  const body = readFileSync(join(folder, path));
  const block = Buffer.alloc(BLOCK);
  const fields = { path, size: body.length, mode: executable ? 0o755 : 0o644, mtime: FIXED_TIME };
  const needsPax = new Header({ type: 'File', ...fields }).encode(block);
  const padding = Buffer.alloc(-body.length & (BLOCK - 1));
  return [...(needsPax ? [new Pax({ path }).encode()] : []), block, body, padding];
}

const totalBytes = (files: SourceFile[]): number => files.reduce((sum, { bytes }) => sum + bytes, 0);

export const sizeText = (bytes: number): string =>
  bytes < MIB ? `${Math.ceil(bytes / 1024)} KiB` : `${(Math.ceil((bytes / MIB) * 10) / 10).toFixed(1)} MiB`;

function tooLarge(folder: string, measured: string, files: SourceFile[]): InputError {
  const largest = [...Map.groupBy(files, ({ path }) => path.replace(/\/.*/s, '/'))]
    .map(([name, group]) => ({ name, bytes: totalBytes(group) }))
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, 5);
  return new InputError(
    [
      `${folder} is too large for a snapshot: ${measured}, and a ConfigMap is limited to 1 MiB. Its largest parts:`,
      ...largest.map(({ name, bytes }) => `  ${sizeText(bytes).padStart(10)}  ${name}`),
      'List them in .gitignore. Data belongs on a volume, and libraries in the image.',
    ].join('\n'),
  );
}
