import type { Condition, ExperimentStatus } from './experiment.ts';

export interface ConditionFacts extends Pick<ExperimentStatus, 'phase' | 'reason' | 'message'> {
  /** Whether `reason` and `message` describe a stall. */
  stalled: boolean;
  observedGeneration: number;
}

/** `Ready`, and a condition that is true, have the status's reason and message. The others' reason is the phase. */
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
    // kstatus, which Flux and `helm --wait` use, ignores `Failed`. Without this it would call a failure healthy.
    ...(phase === 'Failed' ? [{ ...condition('Ready', false), reason, message }] : []),
  ];
}
