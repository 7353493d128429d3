import { ascending, quantile } from '../numerics/statistics.ts';
import { paretoFront } from '../pareto.ts';
import type { Random } from '../random-source.ts';

/** The share of the plain sum, which breaks ties in favour of a point that is better in the other objectives. */
const AUGMENTATION = 0.05;

/**
 * One loss from several, as in ParEGO (Knowles 2006): the worst of the weighted objectives. Each draw of the
 * weights aims at another part of the front, also where it is not convex.
 */
export function scalarize(losses: number[][], random: Random): number[] {
  const [first] = losses;
  if (!first || first.length === 1) return losses.map((loss) => loss[0] as number);
  const front = paretoFront(losses, 32).map((i) => losses[i] as number[]);
  const terms = first.map((_, j) => {
    const sorted = ascending(losses.map((loss) => loss[j] as number));
    const lowest = sorted[0] as number;
    // The front sets the scale, so that one wild trial does not.
    const highest = Math.max(quantile(sorted, 0.25), ...front.map((loss) => loss[j] as number));
    const width = highest - lowest || quantile(sorted, 1) - lowest || 1;
    return { lowest, weight: 1 / (width * (0.02 - Math.log(1 - random.uniform()))) };
  });
  return losses.map((loss) => {
    const weighted = terms.map(({ lowest, weight }, j) => ((loss[j] as number) - lowest) * weight);
    return Math.max(...weighted) + AUGMENTATION * weighted.reduce((sum, term) => sum + term);
  });
}
