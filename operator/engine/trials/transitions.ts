import { type Reason, storedReason } from '../../../reasons/table.ts';
import { checkpointDir } from '../../../trial-runner/protocol/layout.ts';
import { STATUS_BOUNDS } from '../../api/limits.ts';
import { trialName } from '../../api/names.ts';
import type { Values } from '../../api/parameter.ts';
import { checkpointAt, needsDonor, type TrialSpec, type TrialStatus } from '../../api/trial.ts';
import type { Donation, TrialView } from '../../schedulers/contract.ts';

// Each function here takes a trial and returns the changed one.

/** Why a trial is in its phase. */
export interface Explanation {
  reason?: Reason;
  message?: string;
}

export const reasonOf = ({ status }: TrialView): Reason | undefined => storedReason(status.reason);

export function newTrial(spec: TrialSpec, experiment: string, status?: TrialStatus): TrialView {
  const name = trialName(experiment, spec.number);
  return { name, spec, status: status ?? { phase: 'Pending', attempt: 0, iteration: 0 } };
}

export function withStatus(trial: TrialView, change: Partial<TrialStatus>): TrialView {
  return { ...trial, status: { ...trial.status, ...change } };
}

export function withPhase(trial: TrialView, phase: 'Pending' | 'Running' | 'Paused', why: Explanation = {}): TrialView {
  const message = why.message?.slice(0, STATUS_BOUNDS.message);
  return withStatus(trial, { phase, reason: why.reason, message, completionTime: undefined });
}

export function finished(
  trial: TrialView,
  phase: 'Succeeded' | 'Stopped' | 'Failed',
  why: Explanation,
  now: number,
): TrialView {
  const message = why.message?.slice(0, STATUS_BOUNDS.message);
  return withStatus(trial, { phase, reason: why.reason, message, completionTime: new Date(now).toISOString() });
}

/** The trial is `Stopped`, or `Failed` if it needed a donor and found none. */
export function endedEarly(trial: TrialView, why: Explanation, now: number): TrialView {
  if (!needsDonor(trial.status)) return finished(trial, 'Stopped', why, now);
  return finished(trial, 'Failed', { reason: reasonOf(trial), message: trial.status.message }, now);
}

/** Its latest value is void, and it needs no decision at its last mark. */
export function withoutLatestValue(trial: TrialView): TrialView {
  const { peak, marks, judged = 0 } = trial.status;
  return withStatus(trial, {
    ...(!peak && { value: undefined, values: undefined }),
    ...(marks && { judged: Math.max(judged, marks.at(-1)?.iteration ?? 0) }),
  });
}

/** Brings the status up to the spec's attempt. A new leader does this too, when only the spec had been stored. */
export function withSpecAttempt(stored: TrialView, why?: Explanation): TrialView {
  const { spec, status } = stored;
  const exploited = spec.restore && spec.restore.sinceAttempt > status.attempt ? spec.restore : undefined;
  const isRetry = status.phase === 'Failed' || (needsDonor(status) && !exploited);
  const trial = isRetry ? withoutFailure(stored) : stored;
  const { seconds, stepSeconds = 0 } = trial.status;
  const change = {
    ...(exploited && statusAfterExploit(trial, exploited)),
    attempt: spec.attempt,
    spent: seconds === undefined ? undefined : [seconds, stepSeconds],
  };
  return withPhase(withStatus(trial, change), 'Pending', why);
}

export function withNextAttempt(trial: TrialView, why?: Explanation): TrialView {
  return withSpecAttempt({ ...trial, spec: { ...trial.spec, attempt: trial.spec.attempt + 1 } }, why);
}

/** A failed trial that starts again has all its retries. */
function withoutFailure(trial: TrialView): TrialView {
  const { phase, attempt } = trial.status;
  // Training that never gave a value has to be repeated, and so do the decisions about it.
  const status = reasonOf(trial) === 'ObjectiveMissing' ? { phase, attempt, iteration: 0 } : trial.status;
  return { ...trial, status: { ...status, failures: undefined, crashes: undefined, failedWith: undefined } };
}

/** `parameters`, `attempt` and `restore` change together, so one write stores the exploit. */
export function exploited(trial: TrialView, { donor, mark }: Donation, parameters: Values, root: string): TrialView {
  const { spec, status } = trial;
  const { attempt, ...position } = checkpointAt(mark);
  const { iteration } = position;
  const restore = {
    trial: donor.name,
    checkpoint: checkpointDir(root, { trial: donor.spec.number, attempt, ...position }),
    ...position,
    ...(mark.iteration < iteration && { decisionPoint: mark.iteration }),
    donorNumber: donor.spec.number,
    donorAttempt: attempt,
    atIteration: status.iteration,
    sinceAttempt: spec.attempt + 1,
  };
  const initialParameters = spec.initialParameters ?? spec.parameters;
  return withNextAttempt(
    { ...trial, spec: { ...spec, parameters, initialParameters, restore } },
    { reason: 'Exploited', message: `Continues from iteration ${iteration} of ${donor.name}.` },
  );
}

function statusAfterExploit(
  { spec, status }: TrialView,
  restore: NonNullable<TrialSpec['restore']>,
): Partial<TrialStatus> {
  const previousParameters = status.exploits?.at(-1)?.parameters ?? spec.initialParameters;
  const entry = {
    iteration: restore.atIteration,
    attempt: restore.sinceAttempt,
    donor: restore.trial,
    donorAttempt: restore.donorAttempt,
    donorIteration: restore.iteration,
    parameters: spec.parameters,
  };
  return {
    exploits: [...(status.exploits ?? []), entry].slice(-STATUS_BOUNDS.exploits),
    exploitCount: (status.exploitCount ?? 0) + 1,
    iteration: restore.iteration,
    judged: restore.iteration,
    ...(status.failures && { crashes: { inARow: 0, iteration: restore.iteration } }),
    marks: status.marks?.filter((mark) => mark.iteration <= restore.iteration),
    // A peak outlives the exploit with its own parameters. A latest value belonged to the weights that are now gone.
    ...(status.peak
      ? { peak: { parameters: previousParameters, ...status.peak } }
      : { value: undefined, values: undefined, checkpoint: undefined }),
  };
}
