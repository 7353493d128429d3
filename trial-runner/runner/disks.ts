import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Outcome } from '../protocol/notices.ts';
import { errorCode, outcomeOf, volumeOutcome } from './outcomes.ts';

// Libraries wrap a failed write in errors of their own. So after any crash, the disks themselves say whether one is full.

const FULL_BYTES = 256 * 1024;
/** With this much room, a write that the trainable made by itself has failed somewhere else. */
const ROOMY_BYTES = 2 ** 30;
const SHARED_MEMORY = '/dev/shm';

const NO_SPACE = /ENOSPC|No space left on device|PytorchStreamWriter failed writing|unexpected pos \d+ vs \d+/;
const OVER_QUOTA = /EDQUOT|Disk quota exceeded/;
const READ_ONLY = /EROFS|Read-only file system/;
const NO_SHARED_MEMORY = /(out of|insufficient|unable to allocate) shared memory|unable to write to file <\/torch_/i;

export interface Writing {
  root: string;
  /** The attempt's folder. */
  dir: string;
  /** If it crashed in a save: the size of the save before, or 0. */
  saveBytes: number | undefined;
}

/** Infinite where the file system does not say, as an object store's does not. */
function freeBytes(path: string): number {
  try {
    const { blocks, bavail, bsize, files, ffree } = statfsSync(path);
    if (files > 0 && ffree === 0) return 0;
    return blocks > 0 ? bavail * bsize : Infinity;
  } catch {
    return Infinity;
  }
}

/** The error code of a small write. It shows a quota and a read-only mount, which the free space does not. */
function probe(dir: string): string | undefined {
  const path = join(dir, '.tunelet-probe');
  try {
    writeFileSync(path, Buffer.alloc(4096), { flag: 'wx' });
    rmSync(path);
    return undefined;
  } catch (error) {
    return errorCode(error);
  }
}

/** The path in the line of an error that says there is no space. */
function refusedPath(text: string): string | undefined {
  const line = text.split('\n').find((each) => /No space left on device|Disk quota exceeded/i.test(each));
  return line && /['"](\/[^'"]+)['"]/.exec(line)?.[1];
}

/** The crash itself, or the outcome that names the disk which caused it. Call this before any file is cleaned up. */
export function withDiskCause(crash: Outcome, { root, dir, saveBytes }: Writing): Outcome {
  if (crash.reason !== 'TrainableError' && crash.reason !== 'ProcessExited') return crash;
  const text = crash.message ?? '';
  const free = freeBytes(dir);
  // A library may have deleted its half-written file, which leaves less room than a save needs.
  const code = free < Math.max(FULL_BYTES, saveBytes ?? 0) ? 'ENOSPC' : probe(dir);
  const seen = volumeOutcome(READ_ONLY.test(text) && text.includes(root) ? 'EROFS' : code, root, text);
  if (seen) return seen;

  const lacksSpace = NO_SPACE.test(text) || OVER_QUOTA.test(text);
  // Temporary files are gone by now, so that disk only has to be the one with less room.
  const isTemporary = free >= ROOMY_BYTES && free < Infinity && freeBytes(tmpdir()) < ROOMY_BYTES;
  const path = refusedPath(text) ?? (freeBytes(SHARED_MEMORY) < FULL_BYTES ? SHARED_MEMORY : undefined);
  if (
    NO_SHARED_MEMORY.test(text) ||
    (path?.startsWith(SHARED_MEMORY) && (lacksSpace || /SIGBUS|Bus error/.test(text)))
  ) {
    const solution = 'In a pod, mount an emptyDir with `medium: Memory` there. Or use fewer DataLoader workers.';
    return outcomeOf('SharedMemoryFull', `The shared memory, ${SHARED_MEMORY}, is full. ${solution}\n${text}`);
  }
  if (!lacksSpace) return crash;
  const mayBeVolume =
    (saveBytes !== undefined && !isTemporary) || free < ROOMY_BYTES || free === Infinity || OVER_QUOTA.test(text);
  if (path ? path.startsWith(root) : mayBeVolume) return volumeOutcome('ENOSPC', root, text) ?? crash;
  const disk = path ? `The disk that holds ${path}` : `A disk other than the experiment's volume, such as ${tmpdir()},`;
  return outcomeOf('DiskFull', `${disk} is full. The volume that holds ${root} has room.\n${text}`);
}
