import type { Condition, ExperimentStatus } from './experiment.ts';

export interface ConditionFacts extends Pick<ExperimentStatus, 'phase' | 'reason' | 'message'> {
  /** Whether `reason` and `message` describe a stall. */
  stalled: boolean;
  observedGeneration: number;
}

/** A condition that is true has the status's reason and message. One that is false has the phase as its reason. */
export function conditionsOf(facts: ConditionFacts, before: Condition[] | undefined, now: number): Condition[] {
  const { phase, reason = phase, message = '', stalled, observedGeneration } = facts;
  const condition = (type: Condition['type'], isTrue: boolean): Condition => {
    const status = isTrue ? 'True' : 'False';
    const unchanged = before?.find((old) => old.type === type && old.status === status);
    return {
      type,
      status,
      reason: isTrue ? reason : phase,
      message: isTrue ? message : '',
      observedGeneration,
      lastTransitionTime: unchanged?.lastTransitionTime ?? new Date(now).toISOString(),
    };
  };
  return [
    condition('Complete', phase === 'Succeeded'),
    condition('Failed', phase === 'Failed'),
    condition('Stalled', stalled),
  ];
}
