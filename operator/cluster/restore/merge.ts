import type { FoundTrial } from '../../../trial-runner/protocol/record.ts';
import type { Experiment, ExperimentStatus } from '../../api/experiment.ts';
import { STATUS_FORMAT } from '../../api/names.ts';
import { hasEnded } from '../../api/trial.ts';
import { fingerprint } from '../driver/fingerprint.ts';
import { isFinalPhase, specHashOf } from '../finished/state.ts';
import type { TrialState } from '../record/objects.ts';

// What a backup, the record and the attempts' folders together say about an experiment.

const firstParameters = ({ spec }: TrialState): number => fingerprint(spec.initialParameters ?? spec.parameters);

export const isOver = ({ spec, status }: TrialState): boolean =>
  status?.attempt === spec.attempt && hasEnded(status.phase);

/** The record may be seconds behind, and a backup days. With other parameters, the files are those of the record's. */
export function laterOf(recorded: TrialState | undefined, restored: TrialState | undefined): TrialState | undefined {
  if (!recorded || !restored) return recorded ?? restored;
  if (firstParameters(recorded) !== firstParameters(restored)) return recorded;
  const lead = restored.spec.attempt - recorded.spec.attempt || Number(isOver(restored)) - Number(isOver(recorded));
  return lead > 0 ? restored : recorded;
}

/**
 * Brings a trial up to its last attempt on the volume. A runner that is given an attempt with a final report answers
 * with that report, and trains nothing. After any other attempt, the next one resumes from its checkpoint.
 */
export function withAttempts(trial: TrialState, last: FoundTrial['last']): TrialState {
  const { spec, status } = trial;
  if (!last || last.attempt < spec.attempt) return trial;
  const isAtRest = isOver(trial) || (status?.attempt === spec.attempt && status.phase === 'Paused');
  if (isAtRest && last.attempt === spec.attempt) return trial;
  return {
    spec: { ...spec, attempt: last.settled ? last.attempt : last.attempt + 1 },
    status: status && { ...status, phase: 'Pending', reason: undefined, message: undefined, completionTime: undefined },
  };
}

/** A status with which a finished experiment gets an engine again, as after an edit. */
export function reopened(status: ExperimentStatus): ExperimentStatus {
  return { ...status, observedGeneration: 0, specHash: 'reopened' };
}

const NO_TRIALS = { pending: 0, running: 0, paused: 0, succeeded: 0, stopped: 0, failed: 0 };

export interface StatusSources {
  /** From the record, or else from the backup. */
  earlier?: ExperimentStatus;
  /** The numbers below this are not given to new trials. */
  created: number;
  /** The Trials are as that status describes them. */
  isCurrent: boolean;
  directory?: string;
  folder: ExperimentStatus['folder'];
}

/** A finished experiment stays as it was. For any other, the engine works out the counts and the best from the Trials. */
export function restoredStatus(experiment: Experiment, sources: StatusSources, now: Date): ExperimentStatus {
  const { earlier, created, isCurrent, directory, folder } = sources;
  const { generation = 1 } = experiment.metadata;
  const status: ExperimentStatus = {
    format: STATUS_FORMAT,
    phase: 'Pending',
    trials: NO_TRIALS,
    conditions: [],
    ...earlier,
    observedGeneration: generation,
    created,
    directory,
    folder,
    // The time since the backup was not spent running.
    elapsedAt: undefined,
  };
  // The first release stored no hash.
  const isEdited = status.specHash !== undefined && status.specHash !== specHashOf(experiment);
  const isStalled = status.conditions.some((each) => each.type === 'Stalled' && each.status === 'True');
  if (!isFinalPhase(status) || !isCurrent || isStalled || isEdited) {
    const unfinished = { ...status, conditions: [], reason: undefined, message: undefined, completionTime: undefined };
    // As after an edit, the failures so far no longer count. The engine finds a success again by itself.
    return status.phase === 'Failed' ? reopened(unfinished) : { ...unfinished, phase: 'Pending' };
  }
  // A time to live that had passed would delete the experiment at once.
  const hasTtl = experiment.spec.ttlSecondsAfterFinished !== undefined;
  return {
    ...status,
    conditions: status.conditions.map((condition) => ({ ...condition, observedGeneration: generation })),
    completionTime: hasTtl ? now.toISOString() : status.completionTime,
  };
}
