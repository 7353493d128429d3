import { appendFileSync, closeSync, openSync, readSync, renameSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { volumeKind } from '../../trial-runner/runner/volume.ts';
import { JOURNAL_FILE } from './folder.ts';
import { RunRefused } from './run-refused.ts';

/** Does to a file what a run does to its journal. */
function tryOut(draft: string, path: string): void {
  appendFileSync(draft, 'a');
  renameSync(draft, path);
  const file = openSync(path, 'a+');
  try {
    writeSync(file, 'b');
    if (readSync(file, Buffer.alloc(2), 0, 2, 0) !== 2) throw new Error('what was appended cannot be read');
  } finally {
    closeSync(file);
  }
}

/** An object-store mount may accept a run's first writes, and fail a later one. So it is tried before any trial starts. */
export function requireAppendable(dir: string): void {
  if (volumeKind(dir) !== 'fuse') return;
  const path = join(dir, `.tunelet-probe-${process.pid}`);
  try {
    tryOut(`${path}.new`, path);
  } catch (error) {
    throw new RunRefused(
      `${join(dir, JOURNAL_FILE)} has to be renamed and appended to, and this mount refuses that, as object-store mounts ` +
        `do (${(error as Error).message}). Choose a folder on a disk with --dir, or mount with a write cache, such as ` +
        "rclone's --vfs-cache-mode writes.",
    );
  } finally {
    for (const each of [`${path}.new`, path]) rmSync(each, { force: true });
  }
}
