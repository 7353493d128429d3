import type { Trial } from '../api/trial.ts';
import { admit, shed } from './admission.ts';
import { prepare, pruneInPassing } from './chores.ts';
import type { Command, ExistingWorker, Input, Snapshot } from './contract.ts';
import { considerEnding, reconsider, stopClock, windDown } from './ending.ts';
import { isSettled } from './holds.ts';
import { load } from './load.ts';
import { announce, warn } from './notes.ts';
import { sendOrders } from './orders.ts';
import { conclude } from './outcomes.ts';
import { retire } from './placement.ts';
import { derive } from './settings.ts';
import type { State, Worker } from './state.ts';
import { writeStatus } from './status.ts';
import { suggested } from './suggestions.ts';
import { halt, judge, yieldSlots } from './verdicts.ts';
import { endWorker, hear, updateWorker } from './worker-news.ts';
import { allStored, forgetTrial, trialSaved, writeTrials } from './writes.ts';

const WORKER_GONE = { reason: 'WorkerLost', message: 'Its worker went away.' };

/**
 * All decisions for one experiment, with no I/O and no clock. Inputs only update what is known. `decide` then works
 * out what should happen from that alone, so the order in which news arrives does not matter.
 */
export class Engine {
  readonly #snapshot: Snapshot;
  readonly #stored: Trial[] = [];
  #state!: State;

  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot;
  }

  loadTrial(trial: Trial): void {
    this.#stored.push(trial);
  }

  start(workers: ExistingWorker[], now: number): void {
    this.#state = load(this.#snapshot, this.#stored.splice(0), workers, now);
  }

  /** When `decide` has to be called even if nothing happens. */
  get wakeAt(): number | undefined {
    return Number.isFinite(this.#state.wakeAt) ? this.#state.wakeAt : undefined;
  }

  /** Ended, with everything stored and no worker left. */
  get idle(): boolean {
    const state = this.#state;
    const { saving, changed } = state.status;
    return state.ending?.final === true && state.workers.size === 0 && allStored(state) && !saving && !changed;
  }

  handle(input: Input, now: number): void {
    const state = this.#state;
    state.now = now;
    if ('worker' in input) {
      const worker = state.workers.get(input.worker);
      if (worker) takeWorkerNews(state, worker, input);
    } else takeNews(state, input);
  }

  decide(now: number): Command[] {
    const state = this.#state;
    state.now = now;
    // A worker may have become stuck just by the passing of time.
    state.rejudge ||= now >= state.wakeAt;
    do {
      state.wakeAt = Infinity;
      advance(state);
    } while (state.rejudge);
    writeTrials(state);
    writeStatus(state);
    return state.commands.splice(0);
  }
}

function advance(state: State): void {
  const { rejudge } = state;
  state.rejudge = false;
  // Until every worker has been heard, a trial that seems to have none may be running.
  const settled = isSettled(state);
  if (settled) {
    for (const record of state.open) {
      if (record.status.phase === 'Running' && !record.hold)
        conclude(state, record, { kind: 'Disrupted', ...WORKER_GONE });
    }
    considerEnding(state);
  }
  if (state.ending) {
    if (settled) windDown(state, state.ending);
  } else if (state.spec.suspend) {
    stopClock(state);
    for (const record of state.open) halt(record, 'pause', 'Suspended');
  } else if (state.schedule || !state.spec.scheduler?.replay) {
    if (rejudge) judge(state);
    shed(state);
    yieldSlots(state);
  }
  // The seed is stored before the first trial is drawn from it.
  const working = settled && !state.ending && !state.spec.suspend && state.status.stored?.search !== undefined;
  if (working && prepare(state)) admit(state);
  if (settled && !state.ending?.final) pruneInPassing(state);
  sendOrders(state);
  retire(state);
}

function takeNews(state: State, input: Exclude<Input, { worker: string }>): void {
  switch (input.type) {
    case 'specChanged':
      if (input.generation <= state.generation) return;
      Object.assign(state, derive(state, input.spec), { generation: input.generation });
      reconsider(state);
      return;
    case 'trialDeleted':
      if (state.trials[input.trial]) forgetTrial(state, input.trial);
      return;
    case 'trialSaved':
      trialSaved(state, input.trial);
      return;
    case 'statusSaved':
      state.status.stored = state.status.saving ?? state.status.stored;
      state.status.saving = undefined;
      return;
    case 'suggested':
      suggested(state, input);
      return;
    case 'stall': {
      const { key, cause, blocks = false } = input;
      if (cause && state.obstacles.get(key)?.reason !== cause.reason)
        announce(state, 'Warning', cause.reason, cause.message);
      if (cause) state.obstacles.set(key, { ...cause, blocks });
      else state.obstacles.delete(key);
      return;
    }
    case 'warning':
      warn(state, input.cause);
  }
}

function takeWorkerNews(state: State, worker: Worker, input: Extract<Input, { worker: string }>): void {
  switch (input.type) {
    case 'notice':
      hear(state, worker, input.notice);
      return;
    case 'disconnected':
      if (worker.link === 'connected') worker.link = 'disconnected';
      return;
    case 'workerState':
      updateWorker(state, worker, input);
      return;
    case 'workerEnded':
      endWorker(state, worker, input.reports, input.cause, input.crash);
      return;
    case 'workerGone':
      endWorker(state, worker, [], WORKER_GONE, false);
      state.workers.delete(worker.name);
      state.rejudge = true;
  }
}
