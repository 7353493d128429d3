import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statfsSync,
} from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { z } from 'zod';
import type { Position } from '../protocol/layout.ts';
import { errorCode } from './outcomes.ts';

// A trainable can put anything on the volume, so what is read from it is bounded, and no link is followed.
// Folders are created with the default mode: the sidecar clears its umask, since the trainable may be another user.

export const FILE_MODE = 0o644;
const MAX_RECORD_BYTES = 64 * 1024 * 1024;

/** The `statfs` numbers of NFS, SMB (three of them), Ceph, Lustre and GPFS. */
const NETWORK_TYPES = new Set([0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0xc36400, 0xbd00bd0, 0x47504653]);
const FUSE_TYPE = 0x65735546;

export type VolumeKind = 'local' | 'network' | 'fuse';

export function volumeKind(path: string): VolumeKind {
  try {
    const type = statfsSync(path).type >>> 0;
    if (type === FUSE_TYPE) return 'fuse';
    return NETWORK_TYPES.has(type) ? 'network' : 'local';
  } catch {
    return dirname(path) === path ? 'local' : volumeKind(dirname(path));
  }
}

export const isAbsent = (error: unknown): boolean => errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR';

/** Node's recursive mkdir reports a read-only or a full volume as ENOENT, which would hide the cause. */
export function makeFolders(path: string, hasParent = false): void {
  try {
    mkdirSync(path);
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return;
    if (errorCode(error) !== 'ENOENT' || hasParent) throw error;
    makeFolders(dirname(path));
    makeFolders(path, true);
  }
}

/** False for a symbolic link to a folder. */
export function isFolder(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
  } catch (error) {
    if (isAbsent(error)) return false;
    throw error;
  }
}

/** Whether `dir`, which exists, is under `volume` with no link on the way. */
export function isOnVolume(volume: string, dir: string): boolean {
  const inside = relative(volume, resolve(dir));
  return inside.split('/')[0] !== '..' && realpathSync(dir) === join(realpathSync(volume), inside);
}

/** The numbers N of the real folders `attempt-N` in `dir`, highest first. */
export function attemptsIn(dir: string): number[] {
  const found = matchingFolders(dir, /^attempt-(0|[1-9]\d{0,9})$/);
  return found.map(([, attempt]) => Number(attempt)).sort((a, b) => b - a);
}

/** The checkpoint folders of an attempt, newest first. */
export function checkpointsIn(dir: string): Position[] {
  return matchingFolders(dir, /^checkpoint-(0|[1-9]\d{0,9})(?:-([1-9]\d{0,9}))?$/)
    .map(([, iteration, part = 0]) => ({ iteration: Number(iteration), part: Number(part) }))
    .sort((a, b) => b.iteration - a.iteration || b.part - a.part);
}

function matchingFolders(dir: string, pattern: RegExp): RegExpExecArray[] {
  try {
    return readdirSync(dir, { withFileTypes: true })
      .map((entry) => (entry.isDirectory() ? pattern.exec(entry.name) : null))
      .filter((match) => match !== null);
  } catch (error) {
    if (isAbsent(error)) return [];
    throw error;
  }
}

/** Undefined when there is none. Without O_NONBLOCK, a pipe in the file's place would block for ever. */
export function openPlainFile(path: string): { file: number; size: number } | undefined {
  let file: number;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (error) {
    if (isAbsent(error) || errorCode(error) === 'ELOOP') return undefined;
    throw error;
  }
  const stats = fstatSync(file);
  if (stats.isFile()) return { file, size: stats.size };
  closeSync(file);
  return undefined;
}

export function parseJson<T>(text: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function readRecord<T extends object>(path: string, schema: z.ZodType<T>): T | 'absent' | 'invalid' {
  const opened = openPlainFile(path);
  if (!opened) return 'absent';
  try {
    if (opened.size > MAX_RECORD_BYTES) return 'invalid';
    return parseJson(readFileSync(opened.file, 'utf8'), schema) ?? 'invalid';
  } finally {
    closeSync(opened.file);
  }
}
