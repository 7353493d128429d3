import type { Experiment } from '../../operator/api/experiment.ts';
import { bestFirst, countedValue, type Scored, signOf } from '../../operator/api/objective.ts';
import type { Trial } from '../../operator/api/trial.ts';

/** A trial without a value that counts gets the worst score. */
export function scored({ spec }: Experiment, trial: Trial): Scored {
  const value = countedValue(trial.status);
  return { trial: trial.spec.number, score: value === undefined ? -Infinity : signOf(spec.objectives?.[0]) * value };
}

/** Best first. Trials without a value that counts come last, in order of number. */
export function rankTrials(experiment: Experiment, trials: Trial[]): Trial[] {
  return trials.toSorted((a, b) => bestFirst(scored(experiment, a), scored(experiment, b)));
}
