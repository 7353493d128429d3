import { logExpectedImprovement, normalCdf } from '../numerics/normal.ts';
import type { Prediction } from '../numerics/posterior.ts';

/** A later decision point: the variance of the end that is removed by then, and the cost of getting there. */
export interface Stage {
  revealed: number;
  cost: number;
}

/** Slices of the standard normal distribution, from the good side on. */
const SLICES = Array.from({ length: 14 }, (_, i) => {
  const z = -4.75 + i / 2;
  return { z, chance: normalCdf(z + 0.25) - normalCdf(z - 0.25) };
});

/**
 * The logarithm of the expected improvement on `best` for each unit of cost. Only a trial that trains to its end
 * improves anything, but one that looks bad at a later stage costs no more. So it takes the best of the plans "train to
 * this stage, and finish if it looks at least this good". This is a two-step form of Gittins's index (1979).
 */
export function logGainRate({ mean, deviation }: Prediction, best: number, stages: Stage[], wholeCost: number): number {
  let rate = logExpectedImprovement(mean, deviation, best) - Math.log(wholeCost);
  for (const stage of stages) {
    const revealed = Math.min(stage.revealed, 0.999 * deviation ** 2);
    const [seen, unseen] = [Math.sqrt(revealed), Math.sqrt(deviation ** 2 - revealed)];
    let [gain, cost] = [0, stage.cost];
    for (const { z, chance } of SLICES) {
      gain += chance * Math.exp(logExpectedImprovement(mean + z * seen, unseen, best));
      cost += chance * (wholeCost - stage.cost);
      rate = Math.max(rate, Math.log(gain / cost));
    }
  }
  return rate;
}
