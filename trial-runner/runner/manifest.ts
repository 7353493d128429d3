import { type Dirent, existsSync, lstatSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { MANIFEST_FILE, SKIPPED_FILE, STORAGE_FORMAT } from '../protocol/layout.ts';
import { reportSchema, scheduleSchema } from '../protocol/notices.ts';
import type { Files } from './contract.ts';
import { type Immutable, progressSchema } from './progress.ts';
import { FILE_MODE, isAbsent, isOnVolume, readRecord } from './volume.ts';

const manifestSchema = z.object({
  format: z.literal(STORAGE_FORMAT),
  experiment: z.string(),
  trial: z.int(),
  attempt: z.int(),
  time: z.string(),
  /** Each of the trainable's files, with its size. */
  files: z.array(z.tuple([z.string(), z.int()])),
  /** The config text that the trainable was given. */
  config: z.string(),
  schedule: scheduleSchema,
  progress: progressSchema.extend(reportSchema.pick({ canSave: true, canExport: true }).shape),
});
export type Manifest = z.output<typeof manifestSchema>;

export type Inspection =
  /** `change`: how its files differ from the manifest, in a way that a save in the background explains. */
  | { state: 'valid'; manifest: Manifest; change?: string }
  /** `uncommitted`: the folder is there, with no manifest. */
  | { state: 'absent' | 'uncommitted' | 'damaged'; problem: string };

export const isTrainablesFile = (entry: Dirent): boolean =>
  entry.isFile() && entry.name !== MANIFEST_FILE && entry.name !== SKIPPED_FILE;

/** The trainable's files, without those that a save renames meanwhile. */
export function listFiles(dir: string, prefix = ''): Files {
  try {
    return readdirSync(dir, { withFileTypes: true }).flatMap((entry): Files => {
      const path = join(dir, entry.name);
      if (entry.isDirectory()) return listFiles(path, `${prefix}${entry.name}/`);
      const size = isTrainablesFile(entry) ? lstatSync(path, { throwIfNoEntry: false })?.size : undefined;
      return size === undefined ? [] : [[prefix + entry.name, size]];
    });
  } catch (error) {
    if (isAbsent(error)) return [];
    throw error;
  }
}

/**
 * Writes the manifest, which completes the checkpoint. A kill in the middle leaves broken JSON, which counts as damage.
 */
export function commit(dir: string, contents: Immutable<Omit<Manifest, 'format' | 'time' | 'files'>>): void {
  const manifest: Immutable<Manifest> = {
    format: STORAGE_FORMAT,
    time: new Date().toISOString(),
    files: listFiles(dir),
    ...contents,
  };
  const path = join(dir, MANIFEST_FILE);
  const text = `${JSON.stringify(manifest)}\n`;
  // A trainable that copies the checkpoint it loaded also copies the old manifest.
  for (const name of [MANIFEST_FILE, SKIPPED_FILE]) rmSync(join(dir, name), { force: true });
  writeFileSync(path, text, { flag: 'wx', mode: FILE_MODE });
}

/** If `volume` is given, a folder outside it or behind a symbolic link is not read. */
export function inspect(dir: string, volume?: string): Inspection {
  if (!existsSync(dir)) return { state: 'absent', problem: 'there is no such folder' };
  if (volume && !isOnVolume(volume, dir)) {
    return { state: 'damaged', problem: `it is outside ${volume}, or behind a symbolic link` };
  }
  const path = join(dir, MANIFEST_FILE);
  const manifest = readRecord(path, manifestSchema);
  if (manifest === 'absent') return { state: 'uncommitted', problem: `it has no ${MANIFEST_FILE}` };
  if (manifest === 'invalid') {
    const other = readRecord(path, z.object({ format: z.int().gt(STORAGE_FORMAT) }));
    const newer =
      typeof other === 'object' && `it has format ${other.format}, and this release reads ${STORAGE_FORMAT}`;
    return { state: 'damaged', problem: newer || 'its manifest cannot be read' };
  }
  const sizes = new Map(listFiles(dir));
  const listed = new Set(manifest.files.map(([name]) => name));
  const largestNew = sizes
    .entries()
    .reduce((most, [name, size]) => (listed.has(name) ? most : Math.max(most, size)), -1);
  let change: string | undefined;
  for (const [name, size] of manifest.files) {
    const found = sizes.get(name);
    if (found === size) continue;
    change = `${name} ${found === undefined ? 'is gone' : `has ${found} bytes, not ${size}`}`;
    // A file that has grown, or has been renamed, may be complete. Loading it will show that.
    if ((found ?? largestNew) < size) return { state: 'damaged', problem: change };
  }
  return { state: 'valid', manifest, change };
}
