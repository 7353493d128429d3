import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, isAbsolute, join, normalize } from 'node:path';
import { attemptDir, checkpointDir, MANIFEST_FILE, RESCUE_FOLDER, trialDir } from '../protocol/layout.ts';
import type { Retention } from '../protocol/orders.ts';
import { compareIds } from './origin.ts';
import { isFolder, liesOn, numberedFolders } from './volume.ts';

const WHOLE_TREE = { recursive: true, force: true, maxRetries: 2 };

/**
 * Deletes the folders that a runner or a host made for released checkpoints, half-written ones included. `rm` unlinks
 * a link inside them without following it, and no link between `root` and them is entered.
 */
export async function prune(root: string, { trial, upTo, keep }: Retention, inUse: (dir: string) => boolean) {
  const home = trialDir(root, trial);
  if (![dirname(home), home].every(isFolder)) return;
  for (const attempt of numberedFolders(home, 'attempt')) {
    if (attempt > upTo.attempt) continue;
    const folder = attemptDir(root, trial, attempt);
    for (const iteration of numberedFolders(folder, 'checkpoint')) {
      const id = { attempt, iteration };
      const dir = checkpointDir(root, { trial, ...id });
      if (compareIds(id, upTo) > 0 || keep.some((kept) => compareIds(kept, id) === 0)) continue;
      if (inUse(dir) || !isFolder(dir)) continue;
      // The manifest goes first, so that a half-deleted checkpoint is none at all.
      await rm(join(dir, MANIFEST_FILE), WHOLE_TREE);
      await rm(dir, WHOLE_TREE);
    }
    const rescue = join(folder, RESCUE_FOLDER);
    if (attempt < upTo.attempt && !inUse(rescue) && isFolder(rescue)) await rm(rescue, WHOLE_TREE);
  }
}

/** In a pod, a trainable could put a link in the place of the experiment's folder. On a laptop a link is the user's own. */
export function requireOwnFolder(root: string, volume: string | undefined): void {
  if (!isAbsolute(root) || normalize(root) !== root || root.endsWith('/') || root === volume) {
    throw new Error(`${root} is no experiment's folder`);
  }
  if (volume !== undefined && existsSync(root) && !liesOn(volume, root)) {
    throw new Error(`${root} lies outside ${volume}, or behind a symbolic link`);
  }
}

export const purge = (root: string): Promise<void> => rm(root, WHOLE_TREE);
