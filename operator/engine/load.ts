import { trialName } from '../api/names.ts';
import { hasEnded, type Trial } from '../api/trial.ts';
import { pickAlgorithm } from '../search/index.ts';
import type { ExistingWorker, Snapshot } from './contract.ts';
import { reconsider } from './ending.ts';
import { addHold, addWorker, holdKey } from './holds.ts';
import { countFailure } from './outcomes.ts';
import { reachesGoal } from './progress.ts';
import { markUnpruned } from './retention.ts';
import { derive } from './settings.ts';
import { records, type State } from './state.ts';
import { priorOf } from './suggestions.ts';
import { follow, IN_PASSING, newRecord, SOON, touch } from './transitions.ts';
import { advanceCounter } from './writes.ts';

/** Rebuilds all that a decision needs from what is stored. */
export function load(snapshot: Snapshot, trials: Trial[], workers: ExistingWorker[], now: number): State {
  const state = stateOf(snapshot, now);
  const { status } = snapshot.experiment;
  state.trials = new Array(state.created).fill(null);
  for (const trial of trials) loadTrial(state, trial);
  advanceCounter(state);
  recountFailures(state);
  for (const worker of workers) loadWorker(state, worker);
  if (status?.search && (status.phase === 'Succeeded' || status.phase === 'Failed')) {
    const cause = { reason: status.reason ?? status.phase, message: status.message ?? '' };
    state.ending = { phase: status.phase, cause, final: true };
    state.unpruned.clear();
  }
  if (status && status.observedGeneration !== state.generation) reconsider(state);
  return state;
}

function stateOf(snapshot: Snapshot, now: number): State {
  const { experiment, root, durable, freshSeed, sources, progressMs, sidecarImage } = snapshot;
  const { metadata, spec, status } = experiment;
  const basis = {
    identity: { name: metadata.name, namespace: metadata.namespace ?? 'default', uid: metadata.uid ?? '' },
    root,
    durable,
    search: status?.search ?? { algorithm: pickAlgorithm(spec), seed: spec.search.seed ?? freshSeed },
    sources: sources.filter((source) => source.experiment.metadata.name === spec.scheduler?.replay?.experiment),
  };
  const { model, checkpoint } = status?.best ?? {};
  return {
    ...basis,
    ...derive(basis, spec),
    prior: priorOf(spec, sources),
    progressMs: progressMs ?? IN_PASSING,
    sidecarImage,
    now,
    wakeAt: Infinity,
    commands: [],
    generation: metadata.generation ?? 1,
    trials: [],
    created: status?.created ?? 0,
    open: new Set(),
    due: new Map(),
    writing: new Set(),
    suggesting: new Set(),
    exhaustedAt: Infinity,
    brisk: false,
    rejudge: true,
    review: true,
    workers: new Map(),
    choresBegun: 0,
    unpruned: new Set(),
    pruneAfter: 0,
    prepared: status?.prepared ?? false,
    exported: model && checkpoint ? { checkpoint, ok: true } : undefined,
    failures: { total: 0, run: 0, forgiven: status?.failuresForgiven ?? 0 },
    goalReached: false,
    clock: {
      seconds: status?.elapsedSeconds ?? 0,
      since: status?.elapsedAt ? Date.parse(status.elapsedAt) : undefined,
    },
    startTime: status?.startTime,
    obstacles: new Map(),
    warnings: new Map(status?.warnings?.map(({ reason, message }) => [reason, message])),
    announced: new Set(),
    images: new Set(),
    status: { stored: status, changed: true, savedAt: 0 },
  };
}

function loadTrial(state: State, { spec, status }: Trial): void {
  const record = newRecord(trialName(state.identity.name, spec.number), spec, status);
  record.stored = { version: 0, spec, attempt: record.status.attempt, checkpoints: status?.checkpoints };
  // The last leader may have stored a shorter list and gone before the volume was pruned.
  record.trimmed = status?.checkpoints !== undefined && status.iteration > status.checkpoints.length;
  markUnpruned(state, record);
  state.trials[spec.number] = record;
  if (!hasEnded(record.status.phase)) state.open.add(record);
  if (record.status.attempt < spec.attempt) follow(state, record);
  else if (!status) touch(state, record, SOON);
  if (status?.imageID) state.images.add(status.imageID);
  if (reachesGoal(state, status?.value)) state.goalReached = true;
}

function recountFailures(state: State): void {
  const ended = records(state).filter(({ status }) => status.completionTime !== undefined);
  ended.sort((a, b) => Date.parse(a.status.completionTime ?? '') - Date.parse(b.status.completionTime ?? ''));
  for (const record of ended) {
    const { phase, reason } = record.status;
    if (phase === 'Failed' && reason !== 'Diverged') countFailure(state, record);
    else if (phase === 'Succeeded' || reason === 'Outperformed') state.failures.run = 0;
  }
}

function loadWorker(state: State, { name, plan, started }: ExistingWorker): void {
  const worker = addWorker(state, name, plan, started ? 'unheard' : 'starting');
  const running = [...state.open]
    .filter(({ status }) => status.phase === 'Running' && status.worker === name)
    .map(({ spec }) => ({ trial: spec.number, attempt: spec.attempt }));
  for (const id of [...plan.attempts, ...running]) {
    if (!worker.holds.has(holdKey(id))) addHold(state, worker, id.trial, id.attempt);
  }
}
