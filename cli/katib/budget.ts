import { LIMITS } from '../../operator/api/limits.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from '../conversion/findings.ts';
import type { KatibSpec } from './schema.ts';
import type { Workload } from './workloads/workload.ts';

const MAX_RETRIES = 1000;

/** `ownEnd` is the number of trials after which the algorithm ends by itself. */
export function convertBudget(
  spec: KatibSpec,
  { retries, deadline }: Workload,
  ownEnd: number | undefined,
  findings: Findings,
): SpecInput['budget'] {
  const { maxTrialCount: trials = ownEnd, parallelTrialCount, maxFailedTrialCount, algorithm } = spec;
  const unlimited = trials === undefined && algorithm.algorithmName !== 'grid';
  if (unlimited)
    findings.noteDifference('spec.maxTrialCount', `is not set, so the budget is the limit of ${LIMITS.trials} trials`);
  if (maxFailedTrialCount === undefined && trials === undefined) {
    findings.noteDifference(
      'spec.maxFailedTrialCount',
      'is not set, so the experiment fails after 5 crashed trials in a row',
    );
  }
  if (deadline?.seconds)
    findings.noteDifference(
      deadline.field,
      'a trial that runs out of time does not fail, and can win with its value so far',
    );
  if (spec.resumePolicy === 'Never')
    findings.noteDifference('spec.resumePolicy', 'is dropped; raising the budget always resumes the experiment');
  return {
    trials: unlimited ? LIMITS.trials : trials,
    parallel: parallelTrialCount,
    // Katib fails when the count is reached, and Tunelet when it is exceeded. Without a count, all may fail.
    maxFailedTrials: maxFailedTrialCount === undefined ? trials : Math.max(0, maxFailedTrialCount - 1),
    retries: Math.min(retries, MAX_RETRIES),
    trialDuration: deadline?.seconds ? `${deadline.seconds}s` : undefined,
  };
}
