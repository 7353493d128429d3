import { setTimeout as delay } from 'node:timers/promises';
import type { Files } from './contract.ts';
import { listFiles } from './manifest.ts';

// A command, a Node trainable or another process may still be writing when a save is answered. Only the folder shows that.

const TEMPORARY = /(^|[-_./])(tmp|temp|part|partial|incomplete)([-_./\d]|$)/i;
/** Such as Ray's `.is_checkpoint`, which is empty for good. */
const MARKER = /(^|\/)[._][^/]*$/;
const POLL_MILLISECONDS = 20;
/** How long the folder has to stay the same, by how it looks. */
const QUIET_MILLISECONDS = { finished: 200, unfinished: 2000, smaller: 30_000 };
/** A file that never stops growing, such as a log, must not hold the attempt. */
const LONGEST_MILLISECONDS = 600_000;
/** Two saves of one model differ a little in size. */
const NEARLY = 0.98;

const bytesOf = (files: Files): number => files.reduce((sum, [, size]) => sum + size, 0);
const areEqual = (a: Files, b: Files): boolean => JSON.stringify(a) === JSON.stringify(b);

function looksFinished(files: Files): boolean {
  return files.length > 0 && files.every(([name, size]) => !TEMPORARY.test(name) && (size > 0 || MARKER.test(name)));
}

/** Waits for one attempt's saves to stop changing, where they look unfinished. */
export class Settling {
  /** A save has looked unfinished and stayed the same, so that is how this trainable's saves look. */
  #isNeedless = false;
  /** A save has grown after it had looked finished. */
  #growsLate = false;
  #last: { dir: string; files: Files } | undefined;

  /** The size of the latest save, or 0. */
  get lastBytes(): number {
    return bytesOf(this.#last?.files ?? []);
  }

  /** Call this before a save, while the one before is still there. Returns its folder, if that has grown since. */
  findLateGrowth(): string | undefined {
    const dir = this.#last?.dir;
    const files = dir === undefined ? [] : listFiles(dir);
    if (dir === undefined || bytesOf(files) <= this.lastBytes) return undefined;
    this.#last = { dir, files };
    this.#growsLate = true;
    return dir;
  }

  /** The folder's files, once nothing seems to write there. */
  async filesOf(dir: string): Promise<Files> {
    let files = listFiles(dir);
    if (this.#growsLate || !(this.#isNeedless || looksFinished(files))) files = await this.#settled(dir, files);
    this.#last = { dir, files };
    return files;
  }

  async #settled(dir: string, first: Files): Promise<Files> {
    const start = performance.now();
    let [files, changed] = [first, start];
    while (performance.now() < Math.min(changed + this.#quietFor(files), start + LONGEST_MILLISECONDS)) {
      await delay(POLL_MILLISECONDS);
      const latest = listFiles(dir);
      if (!areEqual(latest, files)) [files, changed] = [latest, performance.now()];
    }
    this.#isNeedless = files === first;
    return files;
  }

  #quietFor(files: Files): number {
    if (this.#growsLate && bytesOf(files) < NEARLY * this.lastBytes) return QUIET_MILLISECONDS.smaller;
    return QUIET_MILLISECONDS[looksFinished(files) && !this.#growsLate ? 'finished' : 'unfinished'];
  }
}
