import studentCdf from '@stdlib/stats-base-dists-t-cdf';
import { deviation, mean } from './statistics.ts';

/** A mean of independent runs. With one run, its error is not known. */
export interface Estimate {
  mean: number;
  standardError?: number;
  count: number;
}

export function estimateOf(values: number[]): Estimate {
  const count = values.length;
  if (values.every((value) => value === values[0]))
    return { mean: values[0] as number, standardError: count > 1 ? 0 : undefined, count };
  return {
    mean: mean(values),
    standardError: Math.min(deviation(values) / Math.sqrt(count - 1), Number.MAX_VALUE),
    count,
  };
}

/** That Student's t with so many degrees of freedom is above `t`. */
export const chanceAbove = (t: number, freedom: number): number => studentCdf(-t, freedom);

export function errorOfDifference(a: Estimate, b: Estimate): number | undefined {
  if (a.standardError === undefined || b.standardError === undefined) return undefined;
  return Math.min(Math.hypot(a.standardError, b.standardError), Number.MAX_VALUE);
}

/** Welch's test (1947): the chance of so large a gap between two means of the same thing. */
export function chanceOfGap(a: Estimate, b: Estimate): number {
  const error = errorOfDifference(a, b);
  if (error === undefined || a.mean === b.mean) return 1;
  if (error === 0) return 0;
  const part = ({ standardError = 0, count }: Estimate): number => (standardError / error) ** 4 / (count - 1);
  return 2 * chanceAbove(Math.abs(a.mean - b.mean) / error, 1 / (part(a) + part(b)));
}
