import type { Settings } from './orders.ts';

export type Clock = NonNullable<Settings['progress']>;

/** Amounts of training that differ by a smaller factor are not worth a warning. */
export const PLAINLY_UNEVEN = 1.25;
/** 0.3 / 0.1 is just under 3, and so is an epoch that a script has summed up from fractions. */
const ROUNDING = 1e-9;
/** Reports count iterations in 32 bits. */
const LAST_ITERATION = 2 ** 31 - 1;

/** The clock's value in iterations, with the fraction of the next one. */
export function exactIterationAt({ every, zeroBased }: Clock, value: number): number {
  return Math.min(LAST_ITERATION, Math.round((value / every) * 1000) / 1000 + Number(zeroBased));
}

/** The iteration of a result whose `progress.metric` has this finite value. */
export function iterationAt({ every, zeroBased }: Clock, value: number): number {
  const iteration = Math.floor(value / every + ROUNDING) + Number(zeroBased);
  return Math.min(LAST_ITERATION, Math.max(0, iteration));
}
