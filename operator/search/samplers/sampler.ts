import type { SuggestRequest } from '../contract.ts';
import type { Random } from '../random-source.ts';
import type { Point, Space } from '../space/space.ts';

export interface Task {
  request: SuggestRequest;
  space: Space;
  /** Which sample this is. It differs from the trial's number when samples are crossed with a grid. */
  index: number;
  random: Random;
}

/** Offers points, the most wanted first. The first that does not repeat an earlier trial is taken. */
export type Sampler = (task: Task) => Iterable<Point>;
