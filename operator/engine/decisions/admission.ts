import type { Assignment } from '../../../trial-runner/protocol/orders.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { Diagnostics } from '../life-cycle/diagnostics.ts';
import type { FailurePolicy } from '../life-cycle/failure-policy.ts';
import type { Confirmation } from '../trials/confirmation.ts';
import type { Goal } from '../trials/goal.ts';
import type { TrialQueue } from '../trials/queue.ts';
import type { TrialIndex, TrialTable } from '../trials/table.ts';
import { withNextAttempt } from '../trials/transitions.ts';
import type { TrialWrites } from '../trials/writes.ts';
import type { WorkerPool } from '../workers/pool.ts';
import type { Worker } from '../workers/worker.ts';
import type { NewTrials } from './new-trials.ts';
import type { TotalBudget } from './total-budget.ts';

/** When trials take less time than this, `CREATED_AHEAD` of them are created before a slot is free. */
const SHORT_TRIAL_SECONDS = 1;
const CREATED_AHEAD = 12;
/** No trial is created while this many writes are in flight, so a slow store slows the search and uses no memory. */
const MAX_BACKLOG = 32;

interface Parts {
  config: Config;
  trials: TrialTable;
  writes: TrialWrites;
  queue: TrialQueue;
  goal: Goal;
  pool: WorkerPool;
  newTrials: NewTrials;
  totalBudget: TotalBudget;
  confirmation: Confirmation;
  failurePolicy: FailurePolicy;
  diagnostics: Diagnostics;
  assign(trial: TrialView): Assignment;
}

/** The first trials in the queue that have no slot. */
export function queuedTrials({ queue, pool }: Pick<Parts, 'queue' | 'pool'>, limit: number): number[] {
  const queued = queue.runnable().filter((trial) => !pool.placementOf(trial));
  return queued.take(Math.max(0, limit)).toArray();
}

/** Gives the free slots to queued trials, and asks for new trials to fill those that are left. */
export class Admission implements TrialIndex {
  readonly #parts: Parts;
  #trialsAreShort = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (before?.status.phase !== 'Running' || after?.status.phase !== 'Succeeded') return;
    this.#trialsAreShort = (after.status.seconds ?? 0) < SHORT_TRIAL_SECONDS;
  }

  advance(now: number): void {
    const { config, trials, writes, pool, newTrials, totalBudget, failurePolicy } = this.#parts;
    this.#moveStuckTrials(now);
    const free = pool.freeSlots;
    const createsAhead = this.#trialsAreShort && config.current.settings.reuse !== 'Never' && !newTrials.learns;
    const wanted = free + (createsAhead ? CREATED_AHEAD : 0);
    const queued = this.#queued(wanted);
    const affordable = totalBudget.admit(queued);

    const ready: TrialView[] = [];
    for (const number of affordable.admitted.slice(0, Math.max(0, free))) {
      const trial = trials.get(number) as TrialView;
      if (trial.status.phase === 'Paused')
        trials.update(number, (paused) => withNextAttempt(paused, { reason: 'Resuming' }));
      else if (pool.mayBeHidden(trial)) trials.update(number, withNextAttempt);
      else if (writes.isAttemptStored(number) && failurePolicy.mayStart(number, now)) ready.push(trial);
    }
    this.#place(ready, now);

    if (this.#parts.goal.isReached) return;
    newTrials.requestChosenPoint();
    if (config.traits.plans) return;
    // All members of a population are created at once, whether or not they have slots.
    const missing = config.traits.population ? Infinity : Math.min(wanted - queued.length, affordable.newTrials);
    newTrials.request(Math.min(missing, MAX_BACKLOG - writes.inFlight) - newTrials.requested);
  }

  /** The first in the queue, after the trials that the last of the budget is for. */
  #queued(limit: number): number[] {
    const { queue, pool, totalBudget, confirmation } = this.#parts;
    const repeats = confirmation.unfinished.values().filter((number) => !pool.placementOf(number));
    const queued = [...new Set([...repeats.take(Math.max(0, limit)), ...queuedTrials(this.#parts, limit)])];
    const { finalist } = totalBudget;
    if (finalist === undefined || pool.placementOf(finalist) || queue.awaitingDecision.has(finalist)) return queued;
    return [finalist, ...queued.filter((number) => number !== finalist)];
  }

  /**
   * Gives a connected worker's free slot to a trial whose own worker cannot start. That takes a new attempt, since the
   * other pod may start at any moment. One that has not begun is moved last, or each trial would cost a pod.
   */
  #moveStuckTrials(now: number): void {
    const { trials, pool, newTrials } = this.#parts;
    const stuck = pool.currentPlacements.filter((placement) => !placement.halt && pool.isStuck(placement, now));
    if (stuck.length === 0) return;
    const othersWait = !newTrials.allCreated || queuedTrials(this.#parts, 1).length > 0;
    for (const { trial: number, attempt } of stuck) {
      const worker = this.#fullestWithRoom();
      if (worker?.link !== 'connected' || pool.freeSlots <= 0) return;
      if (othersWait && trials.get(number)?.status.iteration === 0) continue;
      trials.update(number, (trial) => withNextAttempt(trial, { reason: 'Resuming' }));
      pool.place(worker, number, attempt + 1);
    }
  }

  #place(ready: TrialView[], now: number): void {
    const { config, pool, assign } = this.#parts;
    const { slots, reuse } = config.current.settings;
    const single = reuse === 'Never';
    for (let trial = ready[0]; trial; trial = ready[0]) {
      const { number, attempt } = trial.spec;
      const worker = this.#fullestWithRoom();
      if (worker) {
        pool.place(worker, number, attempt);
        ready.shift();
      } else if (this.#mayStartWorker()) {
        const assignments = ready.splice(0, slots).map(assign);
        pool.start(
          `${single ? '' : 'worker-'}${number}-${attempt}`,
          { role: 'trials', slots, single },
          assignments,
          now,
        );
      } else return;
    }
  }

  /** Filling the fullest lets the others be released. A connected worker comes before one that is starting. */
  #fullestWithRoom(): Worker | undefined {
    const { pool } = this.#parts;
    const used = (worker: Worker): number => worker.activePlacements.length;
    const connected = (worker: Worker): number => Number(worker.link === 'connected');
    return pool.workers
      .filter((worker) => pool.isReusable(worker) && used(worker) < worker.plan.slots)
      .sort((a, b) => connected(b) - connected(a) || used(b) - used(a))[0];
  }

  /** `parallel` also bounds the workers that may hold a GPU. */
  #mayStartWorker(): boolean {
    const { config, pool, diagnostics } = this.#parts;
    const live = pool.workers.filter((worker) => worker.mayHoldGpu).length;
    return live < config.current.parallel && !diagnostics.blockingCause;
  }
}
