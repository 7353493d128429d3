import { existsSync, lstatSync, readdirSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { MANIFEST_FILE, STORAGE_FORMAT } from '../protocol/layout.ts';
import { reportSchema, scheduleSchema } from '../protocol/notices.ts';
import { type Immutable, progressSchema } from './progress.ts';
import { FILE_MODE, isOnVolume, readRecord } from './volume.ts';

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
  | { state: 'valid'; manifest: Manifest }
  /** `uncommitted`: the folder is there, with no manifest. */
  | { state: 'absent' | 'uncommitted' | 'damaged'; problem: string };

function listFiles(dir: string, prefix = ''): Manifest['files'] {
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry): Manifest['files'] => {
    const path = join(dir, entry.name);
    if (entry.isDirectory()) return listFiles(path, `${prefix}${entry.name}/`);
    return entry.isFile() && entry.name !== MANIFEST_FILE ? [[prefix + entry.name, lstatSync(path).size]] : [];
  });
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
  if (lstatSync(path, { throwIfNoEntry: false })) unlinkSync(path);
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
  for (const [name, size] of manifest.files) {
    const found = sizes.get(name);
    if (found === size) continue;
    return {
      state: 'damaged',
      problem: `${name} ${found === undefined ? 'is gone' : `has ${found} bytes, not ${size}`}`,
    };
  }
  return { state: 'valid', manifest };
}
