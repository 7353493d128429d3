import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Header, Pax } from 'tar';
import { InputError } from '../files/input-error.ts';
import { listSources, pathIn, type Source } from './sources.ts';

export interface Snapshot {
  /** A gzipped tar. */
  archive: Buffer;
  /** Depends on the files' paths, contents and executable bits alone. */
  digest: string;
  paths: string[];
  notes: string[];
}

const MIB = 1024 * 1024;
/** All that a ConfigMap holds. */
const MAX_ARCHIVE_BYTES = MIB;
/** Past this, the files are not even read. */
const MAX_SOURCE_BYTES = 32 * MIB;
const BLOCK = 512;
/** Not 0, since Python cannot zip a file from before 1980. */
const FIXED_TIME = new Date('2000-01-01T00:00:00Z');

/** The experiment's file is left out, so that a changed budget is no change of the code. */
export function takeSnapshot(folder: string, experiment?: { file: string; name: string }): Snapshot {
  const { sources: all, notes } = listSources(folder, experiment?.name);
  const leftOut = experiment && pathIn(folder, experiment.file);
  const sources = all.filter(({ path }) => path !== leftOut);
  if (sources.length === 0) throw new InputError(`${folder} holds no file that is not ignored`);
  const bytes = totalBytes(sources);
  if (bytes > MAX_SOURCE_BYTES) throw tooLarge(folder, `${size(bytes)} before compression`, sources);
  const tar = Buffer.concat([...sources.flatMap((source) => entryOf(folder, source)), Buffer.alloc(2 * BLOCK)]);
  const archive = gzipSync(tar, { level: 9 });
  if (archive.length > MAX_ARCHIVE_BYTES) throw tooLarge(folder, `${size(archive.length)} compressed`, sources);
  const digest = createHash('sha256').update(tar).digest('hex');
  return { archive, digest, paths: sources.map(({ path }) => path), notes };
}

/** Every file is readable by all, since the trainable may run as another user than the one who unpacks it. */
function entryOf(folder: string, { path, executable }: Source): Uint8Array[] {
  const body = readFileSync(join(folder, path));
  const block = Buffer.alloc(BLOCK);
  const fields = { path, size: body.length, mode: executable ? 0o755 : 0o644, mtime: FIXED_TIME };
  const needsPax = new Header({ type: 'File', ...fields }).encode(block);
  const padding = Buffer.alloc(-body.length & (BLOCK - 1));
  return [...(needsPax ? [new Pax({ path }).encode()] : []), block, body, padding];
}

const totalBytes = (sources: Source[]): number => sources.reduce((sum, { bytes }) => sum + bytes, 0);

export const size = (bytes: number): string =>
  bytes < MIB ? `${Math.ceil(bytes / 1024)} KiB` : `${(Math.ceil((bytes / MIB) * 10) / 10).toFixed(1)} MiB`;

function tooLarge(folder: string, measured: string, sources: Source[]): InputError {
  const heaviest = [...Map.groupBy(sources, ({ path }) => path.replace(/\/.*/s, '/'))]
    .map(([name, files]) => ({ name, bytes: totalBytes(files) }))
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, 5);
  return new InputError(
    [
      `${folder} is too large for a snapshot: ${measured}, and a ConfigMap holds 1 MiB. Its largest parts:`,
      ...heaviest.map(({ name, bytes }) => `  ${size(bytes).padStart(10)}  ${name}`),
      'List them in .gitignore. Data belongs on a volume, and libraries in the image.',
    ].join('\n'),
  );
}
