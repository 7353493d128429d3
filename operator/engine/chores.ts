import type { Notice } from '../../trial-runner/protocol/notices.ts';
import type { Task } from '../../trial-runner/protocol/orders.ts';
import { shortHash } from '../api/names.ts';
import { bestRecord } from './best.ts';
import type { Cause, Role } from './contract.ts';
import { activeHolds, addWorker } from './holds.ts';
import { announce, warn } from './notes.ts';
import { isBlocked, isLeaving, workerName } from './placement.ts';
import { markUnpruned, scoredCheckpoint, takeRetentions } from './retention.ts';
import { assignmentOf, derive, replaySource } from './settings.ts';
import { hasCome, type State, type Worker } from './state.ts';

// Work that is not a trial: before the first, between any, and after the last.

const RETENTIONS_PER_TASK = 256;
const PRUNE_RETRY_MS = 60_000;
/** An ended experiment waits this long for a worker to tidy up with, and then does without. */
const TIDY_PATIENCE_MS = 300_000;

/** Whether all that must come before the first trial is done. If not, it is begun. */
export function prepare(state: State): boolean {
  const { spec } = state;
  if (spec.prepare && !state.prepared) {
    begin(state, 'task', 'prepare', { kind: 'prepare', command: spec.prepare.command });
    return false;
  }
  if (spec.prepare && !state.status.stored?.prepared) return false;
  if (!spec.scheduler?.replay || state.schedule) return true;
  const { experiment, trial } = spec.scheduler.replay;
  const source = replaySource(spec, state.sources);
  const name = trial ?? source?.experiment.status?.best?.trial;
  const checkpoint = source?.trials.find(({ metadata }) => metadata.name === name)?.status?.checkpoint;
  if (checkpoint) begin(state, 'helper', 'schedule', { kind: 'schedule', checkpoint });
  else
    giveUp(
      state,
      'ReplayFailed',
      `scheduler.replay: ${experiment} has no ${trial ? `trial ${trial}` : 'best trial'} with a checkpoint.`,
    );
  return false;
}

/** Prunes through a worker that is there anyway. */
export function pruneInPassing(state: State): void {
  if (state.unpruned.size > 0 && state.now >= state.pruneAfter && available(state, 'helper')?.link === 'connected')
    prune(state);
}

function prune(state: State): void {
  if (state.chore || isBlocked(state)) return;
  const retentions = takeRetentions(state, RETENTIONS_PER_TASK);
  begin(state, 'helper', `prune-${state.now}-${state.choresBegun}`, { kind: 'prune', retentions });
}

/** Whether the best model is exported and the volume is pruned. If not, that is begun. */
export function tidy(state: State): boolean {
  const { chore } = state;
  if (chore) {
    const hopeless = chore.worker.link === 'starting' && hasCome(state, chore.worker.madeAt + TIDY_PATIENCE_MS);
    if (!hopeless && chore.task.kind !== 'prepare' && chore.task.kind !== 'schedule') return false;
    if (hopeless) choreDone(state, { error: chore.worker.cause?.message ?? 'Its pod did not start.' });
    state.chore = undefined;
  }
  if (isBlocked(state)) return true;
  if (exportBest(state)) return false;
  if (state.unpruned.size === 0 || state.now < state.pruneAfter) return true;
  prune(state);
  return false;
}

function exportBest(state: State): boolean {
  const best = state.ending?.phase === 'Succeeded' ? bestRecord(state) : undefined;
  const checkpoint = best?.status.checkpoint;
  const scored = best && scoredCheckpoint(best);
  if (!best?.status.exportable || !checkpoint || !scored || state.exported?.checkpoint === checkpoint) return false;
  const assignment = {
    ...assignmentOf(state, best),
    parameters: best.status.peak?.parameters ?? best.spec.parameters,
    restore: { checkpoint, iteration: scored.iteration, sinceAttempt: best.spec.attempt },
    expect: undefined,
    pace: undefined,
  };
  begin(state, 'task', `export-${shortHash(checkpoint, 12)}`, { kind: 'export', assignment });
  return true;
}

function available(state: State, role: Role): Worker | undefined {
  const fits = (worker: Worker): boolean =>
    role === 'helper' ||
    (worker.plan.role !== 'helper' && worker.plan.revision === state.revision && activeHolds(worker).length === 0);
  const workers = [...state.workers.values()].filter((worker) => !isLeaving(worker) && fits(worker));
  return (
    workers.find((worker) => worker.link === 'connected') ??
    workers.find((worker) => worker.link === 'starting' && worker.plan.role === role)
  );
}

function begin(state: State, role: Role, id: string, task: Task): void {
  if (state.chore) return;
  const worker = available(state, role) ?? start(state, role, task.kind);
  if (!worker) return;
  state.chore = { id, task, worker, sent: false };
  state.choresBegun++;
}

function start(state: State, role: Role, kind: Task['kind']): Worker | undefined {
  const gpuTaken = [...state.workers.values()].some((worker) => worker.plan.role !== 'helper' && !worker.stopping);
  if (isBlocked(state) || (role === 'task' && gpuTaken)) return undefined;
  const name = workerName(state, `${kind}-${shortHash(`${state.now}/${state.choresBegun}`, 4)}`);
  const plan = { role, slots: 1, single: true, revision: state.revision, attempts: [] };
  state.commands.push({ type: 'startWorker', worker: name, plan, boot: { settings: state.settings, assignments: [] } });
  return addWorker(state, name, plan, 'starting');
}

function giveUp(state: State, reason: string, message: string): void {
  state.ending ??= { phase: 'Failed', cause: { reason, message }, final: false };
  state.rejudge = true;
}

export function choreDone(
  state: State,
  answer: Pick<Extract<Notice, { type: 'taskDone' }>, 'error' | 'schedule'>,
): void {
  const task = state.chore?.task;
  const { error, schedule } = answer;
  state.chore = undefined;
  state.status.changed = true;
  if (task?.kind === 'prepare') {
    state.prepared = error === undefined;
    if (error === undefined) announce(state, 'Normal', 'Prepared', 'The prepare command has filled the shared folder.');
    else giveUp(state, 'PrepareFailed', error);
  } else if (task?.kind === 'schedule') {
    if (schedule?.length) {
      state.schedule = schedule;
      Object.assign(state, derive(state, state.spec), { rejudge: true });
    } else giveUp(state, 'ReplayFailed', error ?? 'The checkpoint holds no schedule.');
  } else if (task?.kind === 'export') {
    state.exported = { checkpoint: task.assignment.restore?.checkpoint ?? '', ok: error === undefined };
    if (error !== undefined) warn(state, { reason: 'ExportFailed', message: error });
  } else if (task?.kind === 'prune' && error !== undefined) {
    warn(state, { reason: 'PruneFailed', message: error });
    state.pruneAfter = state.now + PRUNE_RETRY_MS;
    for (const { trial } of task.retentions) markUnpruned(state, state.trials[trial]);
  }
}

/** The chore's worker has ended. After a disruption the chore is begun again. */
export function choreLost(state: State, crash: Cause | undefined): void {
  const task = state.chore?.task;
  if (crash) choreDone(state, { error: crash.message });
  state.chore = undefined;
  if (task?.kind === 'prune') for (const { trial } of task.retentions) markUnpruned(state, state.trials[trial]);
}
