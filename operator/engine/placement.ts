import { childName, shortHash } from '../api/names.ts';
import type { WorkerPlan } from './contract.ts';
import { activeHolds, addHold, addWorker } from './holds.ts';
import { assignmentOf, parallelOf } from './settings.ts';
import { hasCome, type State, type TrialRecord, type Worker } from './state.ts';

/** A reusable worker with nothing to do is kept this long, in case work is about to come. */
const IDLE_MS = 10_000;

export function workerName(state: State, suffix: string): string {
  return childName(state.identity.name, `${suffix}-${shortHash(state.identity.uid, 5)}`);
}

export function isBlocked(state: State): boolean {
  return [...state.obstacles.values()].some((obstacle) => obstacle.blocks);
}

export function isLeaving(worker: Worker): boolean {
  return worker.stopping || worker.draining || worker.link === 'ended';
}

function isReusable(state: State, worker: Worker): boolean {
  const { role, single, revision } = worker.plan;
  const reachable = worker.link === 'connected' || worker.link === 'starting';
  return role === 'trials' && !single && revision === state.revision && reachable && !isLeaving(worker);
}

/** The fullest worker with a free slot, so that the others can be released. One that runs beats one that starts. */
function fullestWithRoom(state: State): Worker | undefined {
  const rank = (worker: Worker): number => activeHolds(worker).length + (worker.link === 'connected' ? 1000 : 0);
  return [...state.workers.values()]
    .filter((worker) => isReusable(state, worker) && activeHolds(worker).length < worker.plan.slots)
    .sort((a, b) => rank(b) - rank(a))[0];
}

/** `parallel` also bounds the workers that may hold a GPU. One that has been told to stop no longer counts. */
function mayStartWorker(state: State): boolean {
  const live = [...state.workers.values()].filter((worker) => worker.plan.role !== 'helper' && !worker.stopping);
  return live.length < parallelOf(state) && !isBlocked(state);
}

export function place(state: State, ready: TrialRecord[]): void {
  const queue = [...ready];
  for (let record = queue[0]; record; record = queue[0]) {
    const worker = fullestWithRoom(state);
    if (worker) {
      addHold(state, worker, record.spec.number, record.spec.attempt);
      queue.shift();
    } else if (mayStartWorker(state)) startWorker(state, record, queue.splice(0, state.settings.slots));
    else return;
  }
}

function startWorker(state: State, first: TrialRecord, batch: TrialRecord[]): void {
  const { settings, revision } = state;
  const single = settings.reuse === 'Never';
  const attempts = batch.map(({ spec }) => ({ trial: spec.number, attempt: spec.attempt }));
  const plan: WorkerPlan = { role: 'trials', slots: settings.slots, single, revision, attempts };
  const name = workerName(state, `${single ? '' : 'worker-'}${first.spec.number}-${first.spec.attempt}`);
  const worker = addWorker(state, name, plan, 'starting');
  for (const { trial, attempt } of attempts) addHold(state, worker, trial, attempt);
  const boot = { settings, assignments: batch.map((record) => assignmentOf(state, record)) };
  state.commands.push({ type: 'startWorker', worker: name, plan, boot, trialName: single ? first.name : undefined });
}

function isWanted(state: State, worker: Worker): boolean {
  const working = !state.ending && !state.spec.suspend;
  if (worker.link === 'unheard') return true;
  if (worker.link === 'starting') {
    // One that has not started is replaced as soon as its template is mended.
    if (worker.plan.revision !== state.revision) return false;
    if (state.chore?.worker === worker) return !state.spec.suspend || state.ending !== undefined;
    return working && activeHolds(worker).some((hold) => state.trials[hold.trial]?.hold === hold);
  }
  if (state.chore?.worker === worker) return working || state.chore.task.kind !== 'prepare';
  if (worker.holds.size > 0) return true;
  worker.idleSince ??= state.now;
  return working && isReusable(state, worker) && !hasCome(state, worker.idleSince + IDLE_MS);
}

/** Stops the workers that have nothing left to do or to tell. */
export function retire(state: State): void {
  for (const worker of state.workers.values()) {
    if (worker.stopping || isWanted(state, worker)) continue;
    worker.stopping = true;
    worker.cause = undefined;
    state.rejudge = true;
    state.commands.push({ type: 'stopWorker', worker: worker.name });
  }
}
