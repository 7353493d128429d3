import type { Experiment, ExperimentStatus } from '../../api/experiment.ts';
import { fingerprint } from '../driver/fingerprint.ts';

export type FinishedExperiment = Experiment & { status: ExperimentStatus };

/** An engine has run the experiment. */
export function hasRun(status: ExperimentStatus | undefined): status is ExperimentStatus {
  return status !== undefined && (status.search !== undefined || status.created > 0);
}

export function isFinalPhase(status: ExperimentStatus | undefined): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

export function specHashOf({ spec }: Experiment): string {
  return fingerprint({ ...spec, ttlSecondsAfterFinished: undefined }).toString(16);
}

/** The experiment ran and finished, and no edit since then asks for it to resume. It needs no engine. */
export function isFinished(experiment: Experiment): experiment is FinishedExperiment {
  const { metadata, status } = experiment;
  if (!hasRun(status) || !isFinalPhase(status)) return false;
  if (status.observedGeneration === metadata.generation) return true;
  // An invalid edit has replaced the reason and the conditions. Only an engine can restore them.
  if (status.conditions?.some((condition) => condition.type === 'Stalled' && condition.status === 'True')) return false;
  return onlyTtlChanged(experiment, status);
}

/** Whether the spec differs from the one that the status describes in nothing but `ttlSecondsAfterFinished`. */
export function onlyTtlChanged(experiment: Experiment, status: ExperimentStatus): boolean {
  if (status.specHash !== undefined) return status.specHash === specHashOf(experiment);
  // The first release stored no hash and had no TTL, so a single edit since then is the one that added the TTL. A Succeeded
  // experiment can be left to the engine, which resumes it only if that edit also gave it more to do.
  const addedTtl = experiment.spec.ttlSecondsAfterFinished !== undefined;
  return status.phase === 'Failed' && addedTtl && experiment.metadata.generation === status.observedGeneration + 1;
}
