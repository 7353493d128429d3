import { checkpointDir } from '../../trial-runner/protocol/layout.ts';
import { STATUS_BOUNDS } from '../api/limits.ts';
import { trialName } from '../api/names.ts';
import type { Values } from '../api/parameter.ts';
import { hasEnded, type Mark, type TrialPhase, type TrialSpec, type TrialStatus } from '../api/trial.ts';
import type { Member } from '../schedulers/contract.ts';
import { type State, type TrialRecord, timestamp } from './state.ts';

/** How long a change may wait to be written. A trial shorter than `SOON` costs one create and one status write. */
export const AT_ONCE = 0;
export const SOON = 1000;
export const IN_PASSING = 5000;

export function touch(state: State, record: TrialRecord, delay: number): void {
  record.version++;
  state.due.set(record, Math.min(state.due.get(record) ?? Infinity, state.now + delay));
  state.status.changed = true;
}

export function newRecord(name: string, spec: TrialSpec, status?: TrialStatus): TrialRecord {
  return {
    name,
    spec,
    status: status ? { ...status } : { phase: 'Pending', attempt: 0, iteration: 0 },
    version: 0,
    trimmed: false,
    sequence: -1,
    setbacks: 0,
    notBefore: 0,
  };
}

export function addTrial(state: State, number: number, parameters: Values): void {
  const experiment = state.identity.name;
  const record = newRecord(trialName(experiment, number), { experiment, number, parameters, attempt: 0 });
  state.trials[number] = record;
  state.open.add(record);
  state.rejudge = true;
  touch(state, record, AT_ONCE);
}

export function setPhase(
  state: State,
  record: TrialRecord,
  phase: TrialPhase,
  reason?: string,
  message?: string,
): void {
  const ended = hasEnded(phase);
  Object.assign(record.status, {
    phase,
    reason,
    message: message?.slice(0, STATUS_BOUNDS.message),
    completionTime: ended ? timestamp(state) : undefined,
  });
  if (ended) state.open.delete(record);
  else state.open.add(record);
  if (phase !== 'Running') state.rejudge = true;
  touch(state, record, phase === 'Running' ? SOON : AT_ONCE);
}

/** Brings a status in line with its spec's attempt. A new leader does the same when only the spec was written. */
export function follow(state: State, record: TrialRecord, reason?: string, message?: string): void {
  const { spec, status } = record;
  if (spec.restore && spec.restore.sinceAttempt > status.attempt) recordExploit(record, spec.restore);
  status.attempt = spec.attempt;
  status.spent = status.seconds === undefined ? undefined : [status.seconds, status.stepSeconds ?? 0];
  record.hold = undefined;
  record.sequence = -1;
  setPhase(state, record, 'Pending', reason, message);
}

function recordExploit({ spec, status }: TrialRecord, restore: NonNullable<TrialSpec['restore']>): void {
  const before = status.exploits?.at(-1)?.parameters ?? spec.initialParameters;
  const entry = {
    iteration: restore.atIteration,
    attempt: restore.sinceAttempt,
    donor: restore.trial,
    donorAttempt: restore.donorAttempt,
    donorIteration: restore.iteration,
    parameters: spec.parameters,
  };
  status.exploits = [...(status.exploits ?? []), entry].slice(-STATUS_BOUNDS.exploits);
  status.exploitCount = (status.exploitCount ?? 0) + 1;
  status.iteration = restore.iteration;
  status.judged = restore.iteration;
  status.marks = status.marks?.filter((mark) => mark.iteration <= restore.iteration);
  // A peak outlives the exploit with its own parameters. A latest value belonged to the weights that are now gone.
  if (status.peak) status.peak = { parameters: before, ...status.peak };
  else Object.assign(status, { value: undefined, values: undefined, checkpoint: undefined });
}

export function nextAttempt(state: State, record: TrialRecord, reason?: string, message?: string): void {
  record.spec = { ...record.spec, attempt: record.spec.attempt + 1 };
  follow(state, record, reason, message);
}

/** `parameters`, `attempt` and `restore` change together, so one write stores the exploit. */
export function exploit(state: State, record: TrialRecord, donor: Member, mark: Mark, parameters: Values): void {
  const { spec, status } = record;
  const source = { trial: donor.spec.number, attempt: mark.attempt, iteration: mark.iteration };
  record.spec = {
    ...spec,
    parameters,
    initialParameters: spec.initialParameters ?? spec.parameters,
    attempt: spec.attempt + 1,
    restore: {
      trial: donor.name,
      checkpoint: checkpointDir(state.root, source),
      iteration: mark.iteration,
      donorNumber: source.trial,
      donorAttempt: source.attempt,
      atIteration: status.iteration,
      sinceAttempt: spec.attempt + 1,
    },
  };
  follow(state, record, 'Exploited', `Goes on from iteration ${mark.iteration} of ${donor.name}.`);
}
