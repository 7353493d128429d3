import type { Experiment } from '../operator/api/experiment.ts';
import { bestFirst, countedValue, type Scored, signOf } from '../operator/api/objective.ts';
import type { Trial } from '../operator/api/trial.ts';

/** A trial without a value that counts gets the worst score. */
export function scored({ spec }: Experiment, trial: Trial): Scored {
  const value = countedValue(trial.status);
  return { trial: trial.spec.number, score: value === undefined ? -Infinity : signOf(spec.objectives?.[0]) * value };
}

/** Best first, after the winner of `confirm`. Trials without a value that counts come last, in order of number. */
export function rankTrials(experiment: Experiment, trials: Trial[]): Trial[] {
  const best = experiment.status?.best;
  const isWinner = ({ metadata }: Trial): number => Number(best?.mean !== undefined && metadata.name === best.trial);
  return trials.toSorted(
    (a, b) => isWinner(b) - isWinner(a) || bestFirst(scored(experiment, a), scored(experiment, b)),
  );
}
