// Each function gives what scikit-learn or SciPy gives, for ties and for inputs of one class too.

export type Numbers = ArrayLike<number>;

const at = (values: Numbers, index: number): number => values[index] as number;
export const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;
const ratio = (part: number, whole: number): number => (whole === 0 ? 0 : part / whole);

function requirePairs(a: Numbers, b: Numbers): void {
  if (a.length !== b.length) throw new Error(`A metric needs two lists of one length, not ${a.length} and ${b.length}`);
}

const hasNaN = (values: Numbers): boolean => Array.from(values).some(Number.isNaN);

/** The indices of equal values, group by group from the lowest value up. */
function ties(values: Numbers): number[][] {
  const groups = Map.groupBy(Array.from(values).keys(), (index) => at(values, index));
  return [...groups].sort(([a], [b]) => a - b).map(([, indices]) => indices);
}

/** From 1, with the mean rank for ties. */
function ranks(values: Numbers): number[] {
  const result = new Array<number>(values.length);
  let below = 0;
  for (const group of ties(values)) {
    for (const index of group) result[index] = below + (group.length + 1) / 2;
    below += group.length;
  }
  return result;
}

/** `roc_auc_score`, by the Mann-Whitney statistic. NaN when only one class is present. */
export function rocAuc(labels: Numbers, scores: Numbers): number {
  requirePairs(labels, scores);
  if (hasNaN(scores)) return Number.NaN;
  const positive = ranks(scores).filter((_, index) => labels[index] === 1);
  const negatives = labels.length - positive.length;
  return negatives === 0 ? Number.NaN : (mean(positive) - (positive.length + 1) / 2) / negatives;
}

/** `average_precision_score`: the area under the precision-recall steps. 0 when there is no positive. */
export function prAuc(labels: Numbers, scores: Numbers): number {
  requirePairs(labels, scores);
  if (hasNaN(scores)) return Number.NaN;
  let [taken, hits, area] = [0, 0, 0];
  for (const group of ties(scores).reverse()) {
    const found = group.filter((index) => labels[index] === 1).length;
    taken += group.length;
    hits += found;
    area += (found * hits) / taken;
  }
  return ratio(area, hits);
}

/** `spearmanr`. NaN when either list is constant. */
export function spearman(a: Numbers, b: Numbers): number {
  requirePairs(a, b);
  if (hasNaN(a) || hasNaN(b)) return Number.NaN;
  const centred = (values: Numbers): number[] => ranks(values).map((rank) => rank - (values.length + 1) / 2);
  const dot = (x: number[], y: number[]): number => x.reduce((sum, value, index) => sum + value * at(y, index), 0);
  const [x, y] = [centred(a), centred(b)];
  return dot(x, y) / Math.sqrt(dot(x, x) * dot(y, y));
}

interface ClassCounts {
  actual: number;
  predicted: number;
  hits: number;
}

/** For each class that is among the labels or the predictions. */
function countClasses(labels: Numbers, predictions: Numbers): Map<number, ClassCounts> {
  requirePairs(labels, predictions);
  const result = new Map<number, ClassCounts>();
  const of = (label: number): ClassCounts => {
    const counts = result.get(label) ?? { actual: 0, predicted: 0, hits: 0 };
    result.set(label, counts);
    return counts;
  };
  for (let index = 0; index < labels.length; index++) {
    const [actual, predicted] = [of(at(labels, index)), of(at(predictions, index))];
    actual.actual += 1;
    predicted.predicted += 1;
    if (actual === predicted) actual.hits += 1;
  }
  return result;
}

const total = (classes: Map<number, ClassCounts>, term: (counts: ClassCounts) => number): number =>
  classes.values().reduce((sum, counts) => sum + term(counts), 0);

/** `accuracy_score`. */
export function accuracy(labels: Numbers, predictions: Numbers): number {
  return total(countClasses(labels, predictions), ({ hits }) => hits) / labels.length;
}

/** `matthews_corrcoef`, for any number of classes (Gorodkin 2004). 0 when either side has only one class. */
export function mcc(labels: Numbers, predictions: Numbers): number {
  const classes = countClasses(labels, predictions);
  const size = labels.length;
  const covariance = total(classes, ({ hits, actual, predicted }) => hits * size - actual * predicted);
  const spread = (side: keyof ClassCounts): number => size ** 2 - total(classes, (counts) => counts[side] ** 2);
  return ratio(covariance, Math.sqrt(spread('actual') * spread('predicted')));
}

/** `binary` scores the class 1, and `macro` is the plain mean over the classes. An undefined ratio is 0. */
export type Average = 'binary' | 'macro';

function averaged(score: (counts: ClassCounts) => number) {
  return (labels: Numbers, predictions: Numbers, average: Average = 'binary'): number => {
    const classes = countClasses(labels, predictions);
    if (average === 'macro') return total(classes, score) / classes.size;
    return score(classes.get(1) ?? { actual: 0, predicted: 0, hits: 0 });
  };
}

export const precision = averaged(({ hits, predicted }) => ratio(hits, predicted));
export const recall = averaged(({ hits, actual }) => ratio(hits, actual));
export const f1 = averaged(({ hits, actual, predicted }) => ratio(2 * hits, actual + predicted));
