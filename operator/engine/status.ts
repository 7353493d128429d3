import type { Condition, Counts, ExperimentStatus } from '../api/experiment.ts';
import { LIMITS, STATUS_BOUNDS } from '../api/limits.ts';
import { STATUS_FORMAT } from '../api/names.ts';
import { bestOf, frontOf } from './best.ts';
import type { Cause } from './contract.ts';
import { elapsedSeconds } from './ending.ts';
import { hasCome, records, type State, timestamp } from './state.ts';
import { allStored } from './writes.ts';

/** Counts and the best value are written this often at most. A new phase or reason is written at once. */
const STATUS_INTERVAL_MS = 2000;

function phaseOf(state: State): ExperimentStatus['phase'] {
  if (state.ending?.final) return state.ending.phase;
  if (state.spec.suspend && state.workers.size === 0 && allStored(state)) return 'Suspended';
  return state.startTime === undefined ? 'Pending' : 'Running';
}

function stallOf(state: State): Cause | undefined {
  if (state.ending?.final) return undefined;
  // What holds back every pod comes first, then what holds back one now, then what went wrong before.
  const obstacles = [...state.obstacles.values()];
  const worker = [...state.workers.values()].find(({ cause, stopping }) => cause && !stopping);
  return obstacles.find(({ blocks }) => blocks) ?? worker?.cause ?? obstacles[0];
}

function countsOf(state: State): Counts {
  const counts = { pending: 0, running: 0, paused: 0, succeeded: 0, stopped: 0, failed: 0 };
  for (const record of state.trials) {
    if (record !== undefined) counts[(record?.status.phase ?? 'Stopped').toLowerCase() as keyof Counts]++;
  }
  return counts;
}

function conditionsOf(state: State, phase: ExperimentStatus['phase'], cause: Cause | undefined): Condition[] {
  const holds = { Complete: phase === 'Succeeded', Failed: phase === 'Failed', Stalled: stallOf(state) !== undefined };
  return (['Complete', 'Failed', 'Stalled'] as const).map((type) => {
    const status = holds[type] ? 'True' : 'False';
    const before = state.status.stored?.conditions.find((condition) => condition.type === type);
    return {
      type,
      status,
      reason: (holds[type] && cause?.reason) || phase,
      message: (holds[type] && cause?.message) || '',
      observedGeneration: state.generation,
      lastTransitionTime: before?.status === status ? before.lastTransitionTime : timestamp(state),
    };
  });
}

function causeOf(state: State): Cause | undefined {
  const cause = state.ending?.final ? state.ending.cause : stallOf(state);
  return cause && { reason: cause.reason, message: cause.message.slice(0, STATUS_BOUNDS.message) };
}

function statusOf(state: State): ExperimentStatus {
  const phase = phaseOf(state);
  const cause = causeOf(state);
  const exploits = records(state).reduce((sum, { status }) => sum + (status.exploitCount ?? 0), 0);
  const planned = Math.min(state.planned, state.exhaustedAt);
  const { stored } = state.status;
  return {
    format: STATUS_FORMAT,
    observedGeneration: state.generation,
    phase,
    ...cause,
    conditions: conditionsOf(state, phase, cause),
    trials: countsOf(state),
    created: state.created,
    planned: planned < LIMITS.trials || state.spec.budget.trials ? planned : undefined,
    search: state.search,
    best: bestOf(state),
    front: frontOf(state),
    warnings:
      state.warnings.size > 0 ? [...state.warnings].map(([reason, message]) => ({ reason, message })) : undefined,
    directory: state.durable ? state.root : undefined,
    sidecarImage: state.sidecarImage,
    prepared: state.prepared || undefined,
    exploits: exploits || undefined,
    failuresForgiven: state.failures.forgiven || undefined,
    elapsedSeconds: Math.round(elapsedSeconds(state) * 1000) / 1000,
    elapsedAt: state.clock.since === undefined ? undefined : timestamp(state),
    startTime: state.startTime,
    completionTime: state.ending?.final ? (stored?.completionTime ?? timestamp(state)) : undefined,
  };
}

function isUrgent(state: State): boolean {
  const { stored } = state.status;
  return (
    stored?.search === undefined ||
    stored.observedGeneration !== state.generation ||
    stored.phase !== phaseOf(state) ||
    stored.reason !== causeOf(state)?.reason ||
    (stored.prepared ?? false) !== state.prepared ||
    (stored.elapsedAt === undefined) !== (state.clock.since === undefined)
  );
}

export function writeStatus(state: State): void {
  const { status } = state;
  if (status.saving) return;
  if (!isUrgent(state)) {
    status.changed ||= status.stored?.message !== causeOf(state)?.message;
    const interval = state.ending?.final ? 0 : STATUS_INTERVAL_MS;
    if (!status.changed || !hasCome(state, status.savedAt + interval)) return;
  }
  const saving = statusOf(state);
  Object.assign(status, { saving, changed: false, savedAt: state.now });
  state.commands.push({ type: 'saveStatus', status: saving });
}
