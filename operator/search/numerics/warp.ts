import { ascending, deviation, quantile, standardized } from './statistics.ts';

/** Past this many typical gaps only the order of magnitude counts: a loss of 1e30 says little more than one of 1e3. */
const OUTLIER_GAP = 30;

export interface Warped {
  targets: Float64Array;
  /** The sum of the logs of the warp's slope, which makes likelihoods under different warps comparable. */
  logSlope: number;
}

/** The warped values, for the log of an offset. A large offset keeps their shape. */
export type Warp = (logOffset: number) => Warped;

/**
 * Losses have a long tail of bad values, which would hide the differences among the good ones.
 * So the model sees log(loss - lowest + offset), with an offset that is fitted too (Snelson et al. 2004).
 */
export function logWarp(values: number[]): Warp {
  const sorted = ascending(values);
  const lowest = sorted[0] as number;
  const gapTo = (value: number): number => value / 2 - lowest / 2;
  const unit = gapTo(quantile(sorted, 0.6)) || gapTo(sorted.find((value) => value > lowest) ?? lowest) || 1;
  const gaps = values.map((value) => {
    const gap = Math.min(gapTo(value) / unit, Number.MAX_VALUE);
    return gap > OUTLIER_GAP ? OUTLIER_GAP * (1 + Math.log1p(Math.log(gap / OUTLIER_GAP))) : gap;
  });
  return (logOffset) => {
    const offset = Math.exp(logOffset);
    const logs = gaps.map((gap) => Math.log(gap + offset));
    const logSpread = Math.log(deviation(logs) || 1);
    return {
      targets: new Float64Array(standardized(logs)),
      logSlope: logs.reduce((sum, log) => sum - log - logSpread, 0),
    };
  };
}

export function noWarp(values: number[]): Warp {
  const targets = new Float64Array(values);
  return () => ({ targets, logSlope: 0 });
}
