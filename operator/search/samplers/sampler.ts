import type { SearchSettings } from '../contract.ts';
import type { History } from '../history/history.ts';
import type { Random } from '../random-source.ts';
import type { Point, Space } from '../space/space.ts';

/** A logarithm, so that scores add up. Higher is better. */
export type PointScore = (point: Point) => number;

export interface SearchContext {
  request: SearchSettings;
  /** This experiment's trials. Empty when the algorithm does not learn. */
  history: History;
  /** The trials of the experiments in `search.warmStart`. */
  prior: History;
  /** Under `scheduler.auto`: its model's view of a new trial, which `gp` uses in place of its own. */
  promise?: PointScore;
}

export interface SampleContext extends SearchContext {
  space: Space;
  /** Which sample this is. It differs from the trial's number when samples are crossed with a grid. */
  index: number;
  random: Random;
}

/** Gives candidates, the best first. The first that does not repeat an earlier trial is taken. */
export type Sampler = (context: SampleContext) => Iterable<Point>;
