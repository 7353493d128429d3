import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { LAG_MILLISECONDS } from '../../../checkpoint-lookup.ts';
import type { Exit, PeerChild } from '../../../contract.ts';
import { listFiles } from '../../../manifest.ts';
import { volumeKind } from '../../../volume.ts';
import type { Warn } from '../reading.ts';
import { Arrivals } from './arrivals.ts';
import { describeUnseen, firstUnseen } from './visibility.ts';

const FILES_POLL_MS = 100;
/**
 * How long a rank's `ready` for a result is waited for, by how many it has printed before. After none or one, it then counts
 * as leaving all saving to rank 0. After more, that result has no checkpoint.
 */
const SECONDS = { none: 5, one: 20, more: 60 };
/** In the shared folder: the script's other ranks only load. So only an experiment's first attempts wait long for them. */
const ONLY_LOADS_FILE = '.tunelet-rank-0-saves';

/** The commands of one trial's pods. */
export interface Ranks {
  readonly members: readonly { child: PeerChild; exit?: Exit }[];
  /** One has failed, or all are being killed. */
  readonly isEnding: boolean;
  /** Ends them all, with that as the rank's exit. */
  blame(rank: number, exit: Exit): void;
}

/** Keeps a checkpoint from being committed before every rank has saved its part of it. */
export class Shards {
  readonly #ranks: Ranks;
  readonly #warn: Warn;
  readonly #onlyLoadsFile: string;
  readonly #arrivals: Arrivals;
  #wake: (() => void) | undefined;
  /** The latest `ready` at which the ranks have saved. */
  #savedAt = -1;

  constructor(ranks: Ranks, pods: number, sharedDir: string, warn: Warn) {
    this.#onlyLoadsFile = join(sharedDir, ONLY_LOADS_FILE);
    this.#ranks = ranks;
    this.#warn = warn;
    this.#arrivals = new Arrivals(pods, (pod, number) => this.#onLate(pod, number));
  }

  onLine(pod: number, line: string): void {
    this.#arrivals.onLine(pod, line);
    this.wake();
  }

  /** Call it when a rank has exited, or all are ending. */
  wake(): void {
    this.#wake?.();
  }

  /**
   * Waits for the ranks to reach the `ready` at which rank 0 waits. Returns whether they can save there. A rank
   * that trains along may be behind by up to `stepSeconds`. It waits `mostSeconds` at most.
   */
  async gather(number: number, stepSeconds: number, mostSeconds: number): Promise<boolean> {
    const began = performance.now();
    while (!this.#ranks.isEnding) {
      const awaited = this.#arrivals.behind(number).find(({ isGivenUp }) => !isGivenUp);
      if (!awaited) break;
      const { pod, count } = awaited;
      const hasExited = this.#ranks.members[pod]?.exit !== undefined;
      const left = Math.min(mostSeconds, this.#patience(count, stepSeconds)) - (performance.now() - began) / 1000;
      if (left > 0 && !hasExited) await this.#waitForChange(left);
      else await this.#giveUp(number, awaited, hasExited);
    }
    return this.#arrivals.behind(number).length === 0;
  }

  /** Waits until each rank has saved at that `ready`, and this pod sees their files. False if the command ends instead. */
  async awaitAll(number: number, dir: string): Promise<boolean> {
    const ranks = this.#ranks;
    while (!ranks.isEnding) {
      const behind = this.#arrivals.behind(number + 1).map(({ pod }) => ({ pod, exit: ranks.members[pod]?.exit }));
      if (behind.length === 0) break;
      const gone = behind.find(({ exit }) => exit);
      if (gone?.exit) ranks.blame(gone.pod, gone.exit);
      else await this.#waitForChange();
    }
    this.#savedAt = number;
    await Promise.all(ranks.members.map(({ child }, rank) => this.#awaitFiles(child, rank, dir)));
    return !ranks.isEnding;
  }

  #patience(count: number, stepSeconds: number): number {
    if (count > 1) return Math.max(SECONDS.more, stepSeconds);
    return count === 0 || existsSync(this.#onlyLoadsFile) ? SECONDS.none : Math.max(SECONDS.one, stepSeconds);
  }

  async #giveUp(number: number, { pod, count }: { pod: number; count: number }, hasExited: boolean): Promise<void> {
    this.#arrivals.giveUp(number, (other) => other.pod === pod && other.count === count);
    // The file only saves time, so a failed write does no harm.
    if (count === 1 && !hasExited) await writeFile(this.#onlyLoadsFile, '', { flag: 'wx' }).catch(() => {});
    if (count <= 1) return;
    const problem = `a process in pod ${pod} did not reach tunelet:ready ${number}, so that result has no checkpoint.`;
    this.#warn('RankBehind', 'behind', `${problem} Let every rank report, and wait, equally often.`);
  }

  #onLate(pod: number, number: number): void {
    void rm(this.#onlyLoadsFile, { force: true }).catch(() => {});
    if (number > this.#savedAt) return;
    const problem = `a process in pod ${pod} came to its first result long after rank 0, so a checkpoint was committed before its shard.`;
    const solution = 'Later ones wait for it. A barrier before each tunelet:ready avoids this.';
    this.#warn('RankBehind', 'late', `${problem} ${solution}`);
  }

  /** The manifest lists what this pod sees, and a network volume may show another node's files late. */
  async #awaitFiles(child: PeerChild, rank: number, dir: string): Promise<void> {
    const deadline = performance.now() + LAG_MILLISECONDS[volumeKind(dir)];
    for (let tries = 0; child.filesIn && !this.#ranks.isEnding; tries++) {
      const unseen = firstUnseen(await child.filesIn(dir), listFiles(dir));
      if (unseen === undefined) return;
      if (tries > 0 && performance.now() > deadline)
        return this.#ranks.blame(rank, { unseen: describeUnseen(0, rank, dir, unseen) });
      await delay(FILES_POLL_MS);
    }
  }

  #waitForChange(seconds?: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = seconds === undefined ? undefined : setTimeout(resolve, 1000 * seconds);
      this.#wake = () => resolve(clearTimeout(timer));
    });
  }
}
