import { range } from '../../../operator/search/numerics/select.ts';
import { ascending, mean, quantile } from '../../../operator/search/numerics/statistics.ts';
import { pick, seeded } from '../../../operator/search/random-source.ts';

const RESAMPLES = 2000;

/** For each task, a regret for each seed. */
export type Regrets = number[][];

export const geometricMean = (values: number[]): number => Math.exp(mean(values.map(Math.log)));

/** Over the seeds, and then over the tasks. */
export const overall = (regrets: Regrets): number => geometricMean(regrets.map(geometricMean));

/** With its 95% interval, from resampling the seeds. */
export function ratioText(ours: Regrets, theirs: Regrets): string {
  const random = seeded('bootstrap');
  const resampled = (regrets: Regrets): number => overall(regrets.map((seeds) => seeds.map(() => pick(seeds, random))));
  const ratios = ascending(range(0, RESAMPLES).map(() => resampled(ours) / resampled(theirs)));
  const [low, high] = [0.025, 0.975].map((share) => quantile(ratios, share).toFixed(2));
  return `${(overall(ours) / overall(theirs)).toFixed(2)} (${low}–${high})`;
}
