import type { Experiment } from '../../operator/api/experiment.ts';
import { countedValue } from '../../operator/api/objective.ts';
import type { Trial } from '../../operator/api/trial.ts';

/** Best first. Trials with no value that counts come last, in order of number. */
export function rankTrials({ spec }: Experiment, trials: Trial[]): Trial[] {
  const sign = spec.objectives?.[0]?.mode === 'min' ? 1 : -1;
  const loss = ({ status }: Trial): number => sign * (countedValue(status) ?? sign * Infinity);
  return trials.toSorted((a, b) => (loss(a) === loss(b) ? a.spec.number - b.spec.number : loss(a) - loss(b)));
}
