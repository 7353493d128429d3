import type { Condition, Experiment, ExperimentStatus } from '../../api/experiment.ts';
import { STATUS_FORMAT } from '../../api/names.ts';
import type { Cause } from '../../engine/contract.ts';

// The status of an experiment for which no engine can be made. Every other status is the engine's.

/** An engine has run it. */
export function hasRun(status: ExperimentStatus | undefined): status is ExperimentStatus {
  return status !== undefined && (status.search !== undefined || status.created > 0);
}

export function isFinished({ metadata, status }: Experiment): boolean {
  const ended = status?.phase === 'Succeeded' || status?.phase === 'Failed';
  return ended && hasRun(status) && status.observedGeneration === metadata.generation;
}

/** An invalid spec fails an experiment that never began. Anything else stalls it, and keeps what it has done. */
export function blockedStatus({ metadata, status }: Experiment, cause: Cause, now: Date): ExperimentStatus {
  const observedGeneration = metadata.generation ?? 0;
  const failed = cause.reason === 'InvalidSpec' && !hasRun(status);
  const condition = (type: Condition['type'], holds: boolean): Condition => {
    const value = holds ? 'True' : 'False';
    const before = status?.conditions?.find((old) => old.type === type && old.status === value);
    const lastTransitionTime = before?.lastTransitionTime ?? now.toISOString().replace(/\.\d+/, '');
    return {
      type,
      status: value,
      ...cause,
      message: holds ? cause.message : '',
      observedGeneration,
      lastTransitionTime,
    };
  };
  const conditions = [condition('Complete', false), condition('Failed', failed), condition('Stalled', !failed)];
  if (hasRun(status)) return { ...status, ...cause, conditions };
  return {
    format: STATUS_FORMAT,
    observedGeneration,
    phase: failed ? 'Failed' : 'Pending',
    ...cause,
    conditions,
    trials: { pending: 0, running: 0, paused: 0, succeeded: 0, stopped: 0, failed: 0 },
    created: 0,
  };
}
