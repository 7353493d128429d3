import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { STORAGE_FORMAT } from '../../protocol/layout.ts';
import { type FolderOwner, folderOwnerSchema } from '../../protocol/record.ts';
import { errorCode } from '../../runner/outcomes.ts';
import { FILE_MODE, readRecord } from '../../runner/volume.ts';
import { filesIn } from './record-files.ts';

const OWNER_FILE = /^owner-(\d{1,6})-([a-z0-9][-a-z0-9.]{0,63})\.json$/;
const contents = folderOwnerSchema.pick({ name: true, namespace: true }).extend({ format: z.int() });

/**
 * The file's name alone decides: the highest term, and of two that took it at once the lower UID. So it does not
 * matter that an object store may let both create a file, or show one before its contents.
 */
export function ownerOf(dir: string): FolderOwner | undefined {
  const [latest] = filesIn(dir)
    .map((file) => OWNER_FILE.exec(file))
    .filter((match) => match !== null)
    .map(([file, term, uid = '']) => ({ file, term: Number(term), uid }))
    .sort((a, b) => b.term - a.term || (a.uid < b.uid ? -1 : 1));
  if (!latest) return undefined;
  const stored = readRecord(join(dir, latest.file), contents);
  const { name = 'unknown', namespace = 'unknown', format = 0 } = typeof stored === 'object' ? stored : {};
  if (format > STORAGE_FORMAT) {
    throw new Error(`${dir} has format ${format}, from a later release. This one reads up to ${STORAGE_FORMAT}.`);
  }
  return { term: latest.term, uid: latest.uid, name, namespace };
}

/** Returns the owner afterwards, which may be another. */
export function claim(dir: string, { term, uid, name, namespace }: FolderOwner): FolderOwner | undefined {
  const before = ownerOf(dir);
  if (before && before.term >= term) return before;
  const text = `${JSON.stringify({ format: STORAGE_FORMAT, name, namespace })}\n`;
  try {
    writeFileSync(join(dir, `owner-${term}-${uid}.json`), text, { flag: 'wx', mode: FILE_MODE });
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
  return ownerOf(dir);
}
