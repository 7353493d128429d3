import { existsSync, lstatSync, readdirSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { MANIFEST_FILE, STORAGE_FORMAT } from '../protocol/layout.ts';
import { scheduleSchema } from '../protocol/notices.ts';
import { progressSchema } from './progress.ts';
import { FILE_MODE, liesOn, readRecord } from './volume.ts';

const manifestSchema = z.object({
  format: z.literal(STORAGE_FORMAT),
  experiment: z.string(),
  trial: z.int(),
  attempt: z.int(),
  time: z.string(),
  /** Each of the trainable's files, with its size. */
  files: z.array(z.tuple([z.string(), z.int()])),
  /** As the trainable got it. */
  config: z.string(),
  schedule: scheduleSchema,
  progress: progressSchema,
});
export type Manifest = z.output<typeof manifestSchema>;

export type Inspection =
  | { state: 'sound'; manifest: Manifest }
  /** `uncommitted`: the folder is there, with no manifest. */
  | { state: 'absent' | 'uncommitted' | 'damaged'; fault: string };

function listFiles(dir: string, prefix = ''): Manifest['files'] {
  return readdirSync(dir, { withFileTypes: true }).flatMap((entry): Manifest['files'] => {
    const path = join(dir, entry.name);
    if (entry.isDirectory()) return listFiles(path, `${prefix}${entry.name}/`);
    return entry.isFile() && entry.name !== MANIFEST_FILE ? [[prefix + entry.name, lstatSync(path).size]] : [];
  });
}

/** Makes the folder a checkpoint. A kill in the middle leaves broken JSON, which counts as damage. */
export function commit(dir: string, contents: Omit<Manifest, 'format' | 'time' | 'files'>): void {
  const manifest: Manifest = {
    format: STORAGE_FORMAT,
    time: new Date().toISOString(),
    files: listFiles(dir),
    ...contents,
  };
  const path = join(dir, MANIFEST_FILE);
  const text = `${JSON.stringify(manifest)}\n`;
  // A trainable that copies the checkpoint it loaded brings the old manifest along.
  if (lstatSync(path, { throwIfNoEntry: false })) unlinkSync(path);
  writeFileSync(path, text, { flag: 'wx', mode: FILE_MODE });
}

/** With `volume`, a folder outside it, or behind a link, is not read. */
export function inspect(dir: string, volume?: string): Inspection {
  if (!existsSync(dir)) return { state: 'absent', fault: 'there is no such folder' };
  if (volume && !liesOn(volume, dir)) {
    return { state: 'damaged', fault: `it lies outside ${volume}, or behind a symbolic link` };
  }
  const path = join(dir, MANIFEST_FILE);
  const manifest = readRecord(path, manifestSchema);
  if (manifest === 'absent') return { state: 'uncommitted', fault: `it has no ${MANIFEST_FILE}` };
  if (manifest === 'invalid') {
    const other = readRecord(path, z.object({ format: z.int().gt(STORAGE_FORMAT) }));
    const newer =
      typeof other === 'object' && `it has format ${other.format}, and this release reads ${STORAGE_FORMAT}`;
    return { state: 'damaged', fault: newer || 'its manifest cannot be read' };
  }
  const sizes = new Map(listFiles(dir));
  for (const [name, size] of manifest.files) {
    const found = sizes.get(name);
    if (found === size) continue;
    return {
      state: 'damaged',
      fault: `${name} ${found === undefined ? 'is gone' : `has ${found} bytes, not ${size}`}`,
    };
  }
  return { state: 'sound', manifest };
}
