import { hasOverallLimit, type Spec } from '../../api/spec.ts';
import type { TrialStatus } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { ownCheckpoint } from '../trials/checkpoints.ts';

/**
 * A script that ignores its checkpoint and crashes at its end seems to advance with each attempt, because every result
 * counts as an iteration. Where no limit would end that, a trial gets its retries back only this often.
 */
const MOST_REFILLS_WITHOUT_LIMIT = 20;

type Crashes = NonNullable<TrialStatus['crashes']>;

function mayRefill({ budget, progress }: Spec, refills: number): boolean {
  const isBounded = (progress ?? budget.iterations ?? budget.trialDuration) !== undefined || hasOverallLimit(budget);
  return isBounded || refills < MOST_REFILLS_WITHOUT_LIMIT;
}

/**
 * The trial's crashes with one more, which happened under `template`. The count starts again after a checkpoint at a
 * later iteration than any before, or with another template.
 */
export function withOneMoreCrash(trial: TrialView, template: string, spec: Spec): Crashes {
  const { crashes, failures = 0, failedWith } = trial.status;
  // The first release stored only `failures`.
  const { inARow, iteration, refills = 0 } = crashes ?? { inARow: failures, iteration: 0 };
  const saved = ownCheckpoint(trial)?.iteration ?? 0;
  if (inARow === 0 || (failedWith && failedWith.template !== template)) return { inARow: 1, iteration: saved };
  if (saved > iteration && mayRefill(spec, refills)) return { inARow: 1, iteration: saved, refills: refills + 1 };
  return { ...crashes, inARow: inARow + 1, iteration };
}
