import type { Config } from '../config.ts';
import type { TrialQueue } from '../trials/queue.ts';
import type { WorkerPool } from '../workers/pool.ts';
import { queuedTrials } from './admission.ts';
import type { NewTrials } from './new-trials.ts';

// When a trial has to free its slot although the scheduler has not asked for that.

/** A trial keeps its GPU this long while it waits for others. A longer wait costs more than a restart. */
const LONGEST_WAIT_MS = 60_000;

export function pauseAll(pool: WorkerPool): void {
  for (const placement of pool.currentPlacements) placement.requestHalt({ mode: 'pause', reason: 'Suspended' });
}

/** After `parallel` was lowered, pauses the newest trials. One that cannot save is left to finish. */
export function pauseExcess({ config, pool }: { config: Config; pool: WorkerPool }): void {
  const staying = pool.currentPlacements.filter(({ halt }) => !halt);
  const excess = staying.length - config.current.parallel;
  if (excess <= 0 || !config.durable) return;
  const pausable = staying.filter(({ canSave }) => canSave).sort((a, b) => b.trial - a.trial);
  for (const placement of pausable.slice(0, excess))
    placement.requestHalt({ mode: 'pause', reason: 'ParallelLowered' });
}

/** Pauses trials that wait for others, as far as their slots are needed, or when they have waited too long. */
export function pauseWaiting(parts: { pool: WorkerPool; queue: TrialQueue; newTrials: NewTrials }, now: number): void {
  const { pool, newTrials } = parts;
  const waiting = pool.currentPlacements.filter(({ waitingSince, halt }) => waitingSince !== undefined && !halt);
  if (waiting.length === 0) return;
  const { activePlacements, freeSlots } = pool;
  const leaving = activePlacements.filter((placement) => placement.halt || !pool.isCurrent(placement)).length;
  const stuck = activePlacements.filter((placement) => pool.isStuck(placement, now)).length;
  const queued = queuedTrials(parts, freeSlots + activePlacements.length).length + (newTrials.allCreated ? 0 : 1);
  const needed = stuck + Math.max(0, queued - freeSlots) - leaving;
  for (const [index, placement] of waiting.entries()) {
    if (index < needed || (placement.waitingSince ?? now) + LONGEST_WAIT_MS <= now)
      placement.requestHalt({ mode: 'pause', reason: 'AwaitingOthers' });
  }
}

export function waitingDeadlines(pool: WorkerPool): number[] {
  return pool.currentPlacements.map(({ waitingSince = Infinity }) => waitingSince + LONGEST_WAIT_MS);
}
