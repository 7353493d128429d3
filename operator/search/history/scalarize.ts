import { lowerBound, partialSort, quantileRanks } from '../numerics/select.ts';
import { quantile } from '../numerics/statistics.ts';
import { paretoFront } from '../pareto.ts';
import type { Random } from '../random-source.ts';
import type { OutcomeIndex } from './outcome-index.ts';
import type { Losses } from './outcomes.ts';

/** The share of the plain sum, which breaks ties in favour of a point that is better in the other objectives. */
const AUGMENTATION = 0.05;
const MAX_FRONT = 32;

/** For each objective, the losses by trial number. NaN for a trial that is not measured. */
type Columns = Float64Array[];

function columnsOf(index: OutcomeIndex, measured: Int32Array): Columns {
  return Array.from({ length: index.objectiveCount }, (_, objective) => {
    const column = new Float64Array((measured.at(-1) ?? -1) + 1).fill(Number.NaN);
    for (let i = 0; i < measured.length; i++) {
      column[measured[i] as number] = index.loss(measured[i] as number, objective);
    }
    return column;
  });
}

function valuesAt(column: Float64Array, trials: Int32Array): Float64Array {
  const values = new Float64Array(trials.length);
  for (let i = 0; i < trials.length; i++) values[i] = column[trials[i] as number] as number;
  return values;
}

/** The same as `filter`, which is several times slower on a typed array. */
function keep(trials: Int32Array, test: (trial: number) => boolean): Int32Array {
  const kept = new Int32Array(trials.length);
  let count = 0;
  for (let i = 0; i < trials.length; i++) if (test(trials[i] as number)) kept[count++] = trials[i] as number;
  return kept.subarray(0, count);
}

/** Whether `a` keeps `b` off the front. Of two equal trials, the earlier does. */
function dominates(columns: Columns, a: number, b: number): boolean {
  let better = a < b;
  for (const column of columns) {
    if (!((column[a] as number) <= (column[b] as number))) return false;
    better ||= (column[a] as number) < (column[b] as number);
  }
  return better;
}

/** The trials at the rising `ranks`, by loss and then by number. */
function trialsAtRanks(trials: Int32Array, losses: Float64Array, ranks: number[]): number[] {
  const sorted = partialSort(valuesAt(losses, trials), ranks);
  const wanted = Float64Array.from(new Set(ranks.map((rank) => sorted[rank] as number)));
  // For each wanted loss, the trials that have it, and how many others lie between it and the one before.
  const ties = Array.from(wanted, () => ({ trials: [] as number[], lower: 0, firstRank: 0 }));
  const highest = wanted.at(-1) ?? Number.NEGATIVE_INFINITY;
  for (let i = 0; i < trials.length; i++) {
    const loss = losses[trials[i] as number] as number;
    if (loss > highest) continue;
    const next = lowerBound(wanted, loss);
    const tie = ties[next] as (typeof ties)[number];
    if (wanted[next] === loss) tie.trials.push(trials[i] as number);
    else tie.lower++;
  }
  let count = 0;
  for (const tie of ties) {
    tie.firstRank = count + tie.lower;
    count = tie.firstRank + tie.trials.length;
  }
  return ranks.map((rank) => {
    const tie = ties[lowerBound(wanted, sorted[rank] as number)] as (typeof ties)[number];
    return tie.trials[rank - tie.firstRank] as number;
  });
}

/**
 * One loss from several, as in ParEGO (Knowles 2006): the worst of the weighted objectives. Each draw of the weights
 * favours another part of the front, also where it is not convex. New weights change the loss of every trial, so
 * this is the one part of a suggestion that reads the whole history.
 */
export class Scalarizer {
  /** By trial, another that dominated it when last checked. It usually still does, which saves sorting them all. */
  readonly #dominatedBy: number[] = [];

  losses(index: OutcomeIndex, random: Random): Losses {
    const outcomes = index.outcomes.trials;
    const measured = keep(outcomes, (trial) => index.isMeasured(trial));
    const losses = new Float64Array((outcomes.at(-1) ?? -1) + 1).fill(Number.POSITIVE_INFINITY);
    if (measured.length > 0) this.#fill(losses, columnsOf(index, measured), measured, random);
    return {
      of: (trial) => losses[trial] as number,
      failed: keep(outcomes, (trial) => losses[trial] === Number.POSITIVE_INFINITY),
      order(branch) {
        const trials = branch === undefined ? outcomes : keep(outcomes, (t) => index.points.branchOf(t) === branch);
        return { size: trials.length, at: (ranks) => trialsAtRanks(trials, losses, ranks) };
      },
    };
  }

  #fill(losses: Float64Array, columns: Columns, measured: Int32Array, random: Random): void {
    const front = this.#front(columns, measured);
    const terms = columns.map((column) => {
      const last = measured.length - 1;
      const sorted = partialSort(valuesAt(column, measured), [0, ...quantileRanks(measured.length, 0.25), last]);
      const lowest = sorted[0] as number;
      // The front sets the scale, so that one outlier does not.
      const highest = Math.max(quantile(sorted, 0.25), ...front.map((trial) => column[trial] as number));
      const width = highest - lowest || quantile(sorted, 1) - lowest || 1;
      return { column, lowest, weight: 1 / (width * (0.02 - Math.log(1 - random.uniform()))) };
    });
    for (let i = 0; i < measured.length; i++) {
      const trial = measured[i] as number;
      let worst = Number.NEGATIVE_INFINITY;
      let sum = 0;
      for (const { column, lowest, weight } of terms) {
        const term = ((column[trial] as number) - lowest) * weight;
        worst = Math.max(worst, term);
        sum += term;
      }
      // NaN comes from values so far apart that their distance overflows.
      if (!Number.isNaN(sum)) losses[trial] = worst + AUGMENTATION * sum;
    }
  }

  #front(columns: Columns, measured: Int32Array): number[] {
    const dominatedBy = this.#dominatedBy;
    while (dominatedBy.length <= (measured.at(-1) as number)) dominatedBy.push(0);
    const candidates = keep(measured, (trial) => !dominates(columns, dominatedBy[trial] as number, trial));
    const points = Array.from(candidates, (trial) => columns.map((column) => column[trial] as number));
    const front = paretoFront(points, MAX_FRONT, (loser, winner) => {
      dominatedBy[candidates[loser] as number] = candidates[winner] as number;
    });
    return front.map((i) => candidates[i] as number);
  }
}
