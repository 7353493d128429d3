import type { Parameter, Values } from '../api/parameter.ts';
import { matern, squaredGap } from './numerics/kernel.ts';
import { type Covariance, type Measurement, Posterior } from './numerics/posterior.ts';
import { ascending, clamp, quantile, standardized } from './numerics/statistics.ts';
import type { Random } from './random-source.ts';
import { optimizeAcquisition } from './samplers/acquisition.ts';
import { type Point, Space } from './space/space.ts';

/** One member's training between two decisions. Scores are higher when better. */
export interface Interval {
  iteration: number;
  values: Values;
  before: number;
  /** Not finite when the member diverged. */
  after: number;
}

export interface Pb2Request {
  parameters: Parameter[];
  mutate: string[];
  /** Those that are not in `mutate` are inherited. */
  donorValues: Values;
  history: Interval[];
  /** What the other members are training with now. */
  pending: Values[];
  /** The donor's iteration and score: where the next interval starts. */
  iteration: number;
  score: number;
  random: Random;
}

/** The model forgets old intervals anyway, and these limits keep a call within some milliseconds. */
const MAX_INTERVALS = 48;
const MAX_PENDING = 16;
const EVALUATIONS = 200;
/**
 * The cost of the squared distance from the donor's values. With so few intervals the upper bound alone is highest
 * in the corners of the space, where the values ruin a good model.
 */
const DISTANCE_PENALTY = 5;

/** The kernels among which the marginal likelihood chooses. */
const SETTINGS = [0.25, 0.7].flatMap((length) =>
  [0.3, 2].flatMap((forgetting) => [0.03, 0.3].map((noise) => ({ length, forgetting, noise }))),
);

/** Each interval's gain, standardised. Outliers are clipped, and a diverged member gets the lowest value. */
function rewardsOf(intervals: Interval[]): number[] {
  const gains = intervals.map(({ before, after }) => after - before);
  const sorted = ascending(gains.filter(Number.isFinite));
  const [low, high] = sorted.length > 0 ? [quantile(sorted, 0.25), quantile(sorted, 0.75)] : [0, 0];
  const margin = 2 * (high - low) || 1;
  return standardized(
    gains.map((gain) => (Number.isFinite(gain) ? clamp(gain, low - margin, high + margin) : low - margin)),
  );
}

/** Inputs are the time, the starting score, then the positions. Old intervals fade as (1 - ω)^(|i - j| / 2) does. */
function timeVarying(unordered: number[], length: number, forgetting: number): Covariance {
  return (a, b) => {
    let distance = 0;
    for (let j = 1; j < a.length; j++) distance += squaredGap(a[j] as number, b[j] as number, unordered[j] as number);
    return matern(distance / length ** 2) * Math.exp(-forgetting * Math.abs((a[0] as number) - (b[0] as number)));
  };
}

/**
 * The explore step of Population Based Bandits (Parker-Holder et al. 2020): a time-varying Gaussian process
 * predicts the next interval's gain, and the values with the highest upper confidence bound are taken.
 */
export function pb2Suggest(request: Pb2Request): Values {
  const { parameters, mutate, donorValues, iteration, score, random } = request;
  const inherited = Object.fromEntries(Object.entries(donorValues).filter(([name]) => !mutate.includes(name)));
  const space = new Space(parameters, inherited);
  const intervals = request.history
    .filter(({ before }) => Number.isFinite(before))
    .sort((a, b) => a.iteration - b.iteration)
    .slice(-MAX_INTERVALS);
  if (intervals.length < 2 || space.free.length === 0) return space.decode(space.draw(random));

  const span = Math.max(1, iteration - (intervals[0] as Interval).iteration);
  // By rank, since scores that were far apart early on would flatten the differences that matter now.
  const percentile = (value: number): number =>
    intervals.filter(({ before }) => before < value).length / intervals.length;
  const inputOf = (point: Point, time: number, start: number): Float64Array =>
    new Float64Array([
      time / span,
      start,
      ...space.free.map((i) => (Number.isNaN(point[i]) ? 0.5 : (point[i] as number))),
    ]);
  const unordered = [0, 0, ...space.free.map((i) => Number(!space.axes[i]?.ordered))];
  const rewards = rewardsOf(intervals);
  const seen = intervals.map((interval, i) => ({
    x: inputOf(space.encode(interval.values), interval.iteration, percentile(interval.before)),
    y: rewards[i] as number,
  }));

  const { covariance, measurements, known, noise } = SETTINGS.map(({ length, forgetting, noise }) => {
    const covariance = timeVarying(unordered, length, forgetting);
    const measurements: Measurement[] = seen.map(({ x, y }) => ({ x, y, noise }));
    return { covariance, measurements, noise, known: new Posterior(covariance, measurements) };
  }).reduce((best, model) => (model.known.logLikelihood > best.known.logLikelihood ? model : best));

  // Members in training leave the mean as it is and shrink the variance near them, which spreads the population.
  const start = percentile(score);
  const assumed = request.pending.slice(-MAX_PENDING).map((values) => {
    const x = inputOf(space.encode(values), iteration, start);
    return { x, y: known.predict(x).mean, noise };
  });
  const posterior = new Posterior(covariance, [...measurements, ...assumed]);
  const explorationScale = Math.sqrt(0.2 + Math.max(0, Math.log(0.4 * intervals.length)));
  const donor = space.encode(donorValues);
  const squaredDistance = (point: Point): number =>
    space.free.reduce(
      (sum, i) => sum + ((space.axes[i]?.ordered && ((point[i] as number) - (donor[i] as number)) ** 2) || 0),
      0,
    );
  const [best] = optimizeAcquisition({
    space,
    score(point) {
      const { mean, deviation } = posterior.predict(inputOf(point, iteration, start));
      return mean + explorationScale * deviation - DISTANCE_PENALTY * squaredDistance(point);
    },
    startPoints: [donor],
    evaluations: EVALUATIONS,
    random,
  });
  return space.decode(best as Point);
}
