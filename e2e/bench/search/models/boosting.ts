import { ascending, mean, quantile } from '../../../../operator/search/numerics/statistics.ts';
import { seeded } from '../../../../operator/search/random-source.ts';
import type { Example, Split } from './dataset.ts';

const BINS = 16;

export interface Boosting {
  trees: number;
  rate: number;
  depth: number;
  leaf: number;
  penalty: number;
  rows: number;
  columns: number;
}

interface Row {
  bins: Uint8Array;
  residual: number;
}

function bestCut(rows: Row[], features: number[], { leaf, penalty }: Boosting): [number, number] | undefined {
  const total = rows.reduce((sum, row) => sum + row.residual, 0);
  let best = total ** 2 / (rows.length + penalty);
  let cut: [number, number] | undefined;
  const [sums, counts] = [new Array<number>(BINS), new Array<number>(BINS)];
  for (const feature of features) {
    sums.fill(0);
    counts.fill(0);
    for (const { bins, residual } of rows) {
      const bin = bins[feature] as number;
      sums[bin] = (sums[bin] as number) + residual;
      counts[bin] = (counts[bin] as number) + 1;
    }
    for (let bin = 0, sum = 0, count = 0; bin < BINS - 1; bin++) {
      sum += sums[bin] as number;
      count += counts[bin] as number;
      const gain = sum ** 2 / (count + penalty) + (total - sum) ** 2 / (rows.length - count + penalty);
      if (count >= leaf && rows.length - count >= leaf && gain > best) [best, cut] = [gain, [feature, bin]];
    }
  }
  return cut;
}

/** Grows a tree on `fitted`, and subtracts its predictions from the residuals of `all`. */
function grow(fitted: Row[], all: Row[], features: number[], depth: number, settings: Boosting): void {
  const cut = depth > 0 ? bestCut(fitted, features, settings) : undefined;
  if (!cut) {
    const step = fitted.reduce((sum, row) => sum + row.residual, 0) / (fitted.length + settings.penalty);
    for (const row of all) row.residual -= settings.rate * step;
    return;
  }
  for (const left of [true, false]) {
    const onSide = (row: Row): boolean => (row.bins[cut[0]] as number) <= cut[1] === left;
    grow(fitted.filter(onSide), all.filter(onSide), features, depth - 1, settings);
  }
}

/** Gradient-boosted regression trees on histograms. The result gives the root mean square validation error. */
export function boosting({ training, validation }: Split): (settings: Boosting) => number {
  const features = [...(training[0] as Example).x.keys()];
  const edges = features.map((j) => {
    const column = ascending(training.map(({ x }) => x[j] as number));
    return Array.from({ length: BINS - 1 }, (_, bin) => quantile(column, (bin + 1) / BINS));
  });
  const base = mean(training.map(({ y }) => y));
  const binned = [...training, ...validation].map(({ x, y }) => ({
    bins: Uint8Array.from(edges, (cuts, j) => cuts.filter((edge) => edge < (x[j] as number)).length),
    residual: y - base,
  }));
  return (settings) => {
    const random = seeded('boosting');
    const all = binned.map(({ bins, residual }) => ({ bins, residual }));
    for (let tree = 0; tree < settings.trees; tree++) {
      const fitted = all.slice(0, training.length).filter(() => random.uniform() < settings.rows);
      grow(
        fitted,
        all,
        features.filter(() => random.uniform() < settings.columns),
        settings.depth,
        settings,
      );
    }
    return Math.sqrt(mean(all.slice(training.length).map(({ residual }) => residual ** 2)));
  };
}
