import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, isAbsolute, join, normalize } from 'node:path';
import { attemptDir, checkpointDir, MANIFEST_FILE, RESCUE_FOLDER, trialDir } from '../protocol/layout.ts';
import type { Retention } from '../protocol/orders.ts';
import { compareIds } from './checkpoint-lookup.ts';
import { isFolder, isOnVolume, numberedFolders } from './volume.ts';

const WHOLE_TREE = { recursive: true, force: true, maxRetries: 2 };

/**
 * Deletes the folders of the checkpoints that are no longer needed, including half-written ones. No symbolic
 * link is followed, either inside them or on the way from `root`.
 */
export async function prune(root: string, { trial, upTo, keep }: Retention, inUse: (dir: string) => boolean) {
  const trialFolder = trialDir(root, trial);
  if (![dirname(trialFolder), trialFolder].every(isFolder)) return;
  for (const attempt of numberedFolders(trialFolder, 'attempt')) {
    if (attempt > upTo.attempt) continue;
    const folder = attemptDir(root, trial, attempt);
    for (const iteration of numberedFolders(folder, 'checkpoint')) {
      const id = { attempt, iteration };
      const dir = checkpointDir(root, { trial, ...id });
      if (compareIds(id, upTo) > 0 || keep.some((kept) => compareIds(kept, id) === 0)) continue;
      if (inUse(dir) || !isFolder(dir)) continue;
      // The manifest is deleted first, so that a half-deleted checkpoint is never loaded.
      await rm(join(dir, MANIFEST_FILE), WHOLE_TREE);
      await rm(dir, WHOLE_TREE);
    }
    const rescue = join(folder, RESCUE_FOLDER);
    if (attempt < upTo.attempt && !inUse(rescue) && isFolder(rescue)) await rm(rescue, WHOLE_TREE);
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

export const purge = (root: string): Promise<void> => rm(root, WHOLE_TREE);
