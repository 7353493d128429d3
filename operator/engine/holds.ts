import type { Report } from '../../trial-runner/protocol/notices.ts';
import { hasEnded } from '../api/trial.ts';
import type { WorkerPlan } from './contract.ts';
import { type Hold, hasCome, type State, type TrialRecord, type Worker } from './state.ts';

/** A worker that has not been heard from after this long is taken to be waiting for a GPU. */
const PATIENCE_MS = 30_000;

export function addWorker(state: State, name: string, plan: WorkerPlan, link: Worker['link']): Worker {
  const worker: Worker = {
    name,
    plan,
    link,
    draining: false,
    stopping: false,
    holds: new Map(),
    acked: [],
    madeAt: state.now,
    imageless: new Set(),
  };
  state.workers.set(name, worker);
  return worker;
}

export function holdKey({ trial, attempt }: Pick<Report, 'trial' | 'attempt'>): string {
  return `${trial}/${attempt}`;
}

/** Notes that a worker has an attempt. It becomes the trial's own only if that attempt is current and has no other. */
export function addHold(state: State, worker: Worker, trial: number, attempt: number): Hold {
  const hold: Hold = { trial, attempt, worker, sent: { assign: false, judged: 0 } };
  worker.holds.set(holdKey(hold), hold);
  worker.idleSince = undefined;
  const record = state.trials[trial];
  const phase = record?.status.phase;
  if (record?.spec.attempt === attempt && !record.hold && phase && !hasEnded(phase) && phase !== 'Paused') {
    record.hold = hold;
  }
  state.rejudge = true;
  return hold;
}

/** The trial whose current attempt this is. */
export function ownerOf(state: State, hold: Hold): TrialRecord | undefined {
  const record = state.trials[hold.trial];
  return record?.hold === hold ? record : undefined;
}

export function activeHolds(worker: Worker): Hold[] {
  return [...worker.holds.values()].filter((hold) => hold.endedAt === undefined);
}

/** Every attempt that takes a slot, those on their way out included. */
export function allActiveHolds(state: State): Hold[] {
  return [...state.workers.values()].flatMap(activeHolds);
}

/** Whether every worker that came before this engine has said what it holds. */
export function isSettled(state: State): boolean {
  return ![...state.workers.values()].some((worker) => worker.link === 'unheard');
}

/** Whether the worker cannot start, or is slow to. Trials that wait on it need others to give up their GPUs. */
export function isStuck(state: State, worker: Worker): boolean {
  return worker.link === 'starting' && (worker.cause !== undefined || hasCome(state, worker.madeAt + PATIENCE_MS));
}
