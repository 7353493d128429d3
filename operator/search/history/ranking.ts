import { range } from '../numerics/select.ts';
import type { Point } from '../space/space.ts';

/** A trial that has a result, or has failed. */
export interface Outcome {
  point: Point;
  /** Lower is better, whatever the objectives. Infinity for a failed trial. */
  loss: number;
}

export function succeeded({ loss }: Outcome): boolean {
  return loss < Number.POSITIVE_INFINITY;
}

/** Outcomes with the best first and the failed last. Of two with the same loss, the earlier comes first. */
export interface Ranking<T extends Outcome = Outcome> {
  size: number;
  /** The ranks must rise. One call for many ranks is much faster than many calls. */
  at(ranks: number[]): T[];
}

export function ranked<T extends Outcome>(outcomes: T[]): T[] {
  return outcomes.toSorted((a, b) => a.loss - b.loss || 0);
}

export function rankingOf<T extends Outcome>(outcomes: T[]): Ranking<T> {
  const sorted = ranked(outcomes);
  return { size: sorted.length, at: (ranks) => ranks.map((rank) => sorted[rank] as T) };
}

export function top<T extends Outcome>(ranking: Ranking<T>, count: number): T[] {
  return ranking.at(range(0, Math.min(count, ranking.size)));
}

/** At most `limit` outcomes from rank `from` on, best first: half are the very best, and the rest are spread evenly. */
export function subsample<T extends Outcome>(ranking: Ranking<T>, limit: number, from = 0): T[] {
  const size = ranking.size - from;
  if (size <= limit) return ranking.at(range(from, ranking.size));
  const best = Math.floor(limit / 2);
  const stride = (size - best) / (limit - best);
  return ranking.at(range(0, limit).map((i) => from + (i < best ? i : best + Math.floor((i - best + 0.5) * stride))));
}
