import type { Cause } from '../../../reasons/table.ts';
import { conditionsOf } from '../../api/conditions.ts';
import type { Experiment, ExperimentStatus } from '../../api/experiment.ts';
import { STATUS_FORMAT } from '../../api/names.ts';
import { hasRun, isFinalPhase, onlyTtlChanged, specHashOf } from '../finished/state.ts';
import { hasOwnStatus } from '../record/folder.ts';

/**
 * The status of an experiment for which no engine can be created. An invalid spec fails an experiment that never ran.
 * Any other cause stalls it, and it keeps its results.
 */
export function blockedStatus(experiment: Experiment, cause: Cause, now: Date): ExperimentStatus {
  const { metadata, status } = experiment;
  // A restored experiment keeps its folder, also before it has run.
  const restored = hasOwnStatus(experiment) && { folder: status?.folder, directory: status?.directory };
  const before = status?.conditions;
  const failed = cause.reason === 'InvalidSpec' && !hasRun(status);
  const observedGeneration = metadata.generation ?? 0;
  const phase = failed ? 'Failed' : 'Pending';
  // Only Stalled is true for an edit that cannot be applied, also when the experiment had finished before it.
  const conditionPhase = hasRun(status) && !isFinalPhase(status) ? status.phase : phase;
  const facts = { ...cause, phase: conditionPhase, stalled: !failed, observedGeneration } as const;
  const conditions = conditionsOf(facts, before, now.getTime());
  if (hasRun(status)) return { ...status, ...cause, conditions };
  return {
    format: STATUS_FORMAT,
    observedGeneration,
    phase,
    ...cause,
    conditions,
    trials: { pending: 0, running: 0, paused: 0, succeeded: 0, stopped: 0, failed: 0 },
    created: 0,
    ...restored,
    ...(failed && { completionTime: failedAt(experiment) ?? now.toISOString(), specHash: specHashOf(experiment) }),
  };
}

/** When this same spec was first refused, if it was. The first release stored that time only in the condition. */
function failedAt(experiment: Experiment): string | undefined {
  const { metadata, status } = experiment;
  if (status?.phase !== 'Failed') return undefined;
  if (status.observedGeneration !== metadata.generation && !onlyTtlChanged(experiment, status)) return undefined;
  return status.completionTime ?? status.conditions?.find(({ type }) => type === 'Failed')?.lastTransitionTime;
}
