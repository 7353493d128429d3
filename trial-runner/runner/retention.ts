import { existsSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, isAbsolute, join, normalize } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { attemptDir, checkpointDir, MANIFEST_FILE, RESCUE_FOLDER, SKIPPED_FILE, trialDir } from '../protocol/layout.ts';
import type { Retention } from '../protocol/orders.ts';
import { compareIds } from './checkpoint-lookup.ts';
import { attemptsIn, checkpointsIn, FILE_MODE, isFolder, isOnVolume } from './volume.ts';

/** A mount may list a folder from its cache for a minute, and so miss a file that another node has added. */
const STALE_LISTING_WAITS_MS = [250, 750, 1000, 2000, 4000, 8000, 16_000, 33_000];
/** How mounts then refuse to remove the folder. */
const NOT_EMPTY = ['ENOTEMPTY', 'EBUSY', 'EIO'];

export async function removeTree(path: string): Promise<void> {
  for (let tries = 0; ; tries++) {
    try {
      return await rm(path, { recursive: true, force: true });
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      if (!NOT_EMPTY.includes(code) || tries === STALE_LISTING_WAITS_MS.length) throw error;
      await delay(STALE_LISTING_WAITS_MS[tries]);
    }
  }
}

/** Keeps a checkpoint that an attempt has skipped from being pruned, since a person may still get the model out of it. */
export function keepSkipped(dir: string, why: string): void {
  try {
    writeFileSync(join(dir, SKIPPED_FILE), `${why}\n`, { flag: 'wx', mode: FILE_MODE });
  } catch {
    // It is marked already, or gone. Or nothing can be written, and then no newer checkpoint replaces it either.
  }
}

/**
 * Deletes the folders of the checkpoints that are no longer needed, including half-written ones. No symbolic
 * link is followed, either inside them or on the way from `root`.
 */
export async function prune(root: string, { trial, upTo, keep }: Retention, inUse: (dir: string) => boolean) {
  const trialFolder = trialDir(root, trial);
  if (![dirname(trialFolder), trialFolder].every(isFolder)) return;
  const mayDelete = (dir: string): boolean => !inUse(dir) && isFolder(dir) && !existsSync(join(dir, SKIPPED_FILE));
  for (const attempt of attemptsIn(trialFolder)) {
    if (attempt > upTo.attempt) continue;
    const folder = attemptDir(root, trial, attempt);
    for (const position of checkpointsIn(folder)) {
      const id = { attempt, ...position };
      const dir = checkpointDir(root, { trial, ...id });
      if (compareIds(id, upTo) > 0 || keep.some((kept) => compareIds(kept, id) === 0)) continue;
      if (!mayDelete(dir)) continue;
      // The manifest is deleted first, so that a half-deleted checkpoint is never loaded.
      await removeTree(join(dir, MANIFEST_FILE));
      await removeTree(dir);
    }
    const rescue = join(folder, RESCUE_FOLDER);
    if (attempt < upTo.attempt && mayDelete(rescue)) await removeTree(rescue);
  }
}

/**
 * In a pod, a trainable could replace the experiment's folder with a link. In a local run, a link is the user's choice.
 */
export function requireOwnFolder(root: string, volume: string | undefined): void {
  if (!isAbsolute(root) || normalize(root) !== root || root.endsWith('/') || root === volume) {
    throw new Error(`${root} is not an experiment's folder`);
  }
  if (volume !== undefined && existsSync(root) && !isOnVolume(volume, root)) {
    throw new Error(`${root} is outside ${volume}, or behind a symbolic link`);
  }
}
