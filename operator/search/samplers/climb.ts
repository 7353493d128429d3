import { clamp } from '../numerics/statistics.ts';
import { pick, type Random, shuffled } from '../random-source.ts';
import type { Axis } from '../space/axis.ts';
import type { Point, Space } from '../space/space.ts';

interface Candidate {
  point: Point;
  score: number;
}

export interface Climb {
  space: Space;
  /** Higher is better. It is given snapped points. */
  score(point: Point): number;
  /** Good places to look near. */
  anchors: Point[];
  /** About how often `score` may be called. */
  evaluations: number;
  random: Random;
}

const STARTS = 3;
const SCATTERED_SHARE = 0.35;

function near(anchor: Point, { space, random }: Climb): Point {
  const point = anchor.slice();
  const radius = 0.3 * 0.05 ** random.uniform();
  const share = Math.max(random.uniform(), 1 / space.free.length);
  for (const i of space.free) {
    const position = point[i] as number;
    if (Number.isNaN(position)) point[i] = random.uniform();
    else if (random.uniform() > share) continue;
    else if (space.axes[i]?.ordered) point[i] = clamp(position + radius * random.normal(), 0, 1);
    else if (random.uniform() < 0.3) point[i] = random.uniform();
  }
  return point;
}

/** A compass search with a step for each axis. It needs no gradient, so steps, choices and branches all work. */
function refine(
  start: Candidate,
  evaluations: number,
  { space, random }: Climb,
  rate: (point: Point) => Candidate,
): Candidate {
  const steps = new Float64Array(space.axes.length).fill(0.08);
  let best = start;
  let left = evaluations;
  const tryAt = (i: number, position: number): boolean => {
    const point = best.point.slice();
    point[i] = clamp(position, 0, 1);
    left--;
    const candidate = rate(point);
    if (!(candidate.score > best.score)) return false;
    best = candidate;
    return true;
  };
  for (let sweep = 0; sweep < 12; sweep++) {
    for (const i of shuffled(space.free, random)) {
      if (left <= 0) return best;
      const [position, { ordered, levels }] = [best.point[i] as number, space.axes[i] as Axis];
      if (Number.isNaN(position)) continue;
      const step =
        Math.sign(steps[i] as number) *
        Math.max(Math.abs(steps[i] as number), levels && levels.count <= 16 ? 1 / levels.count : 0);
      if (!ordered) tryAt(i, (position + (1 + random.int(Number(levels?.count) - 1)) / Number(levels?.count)) % 1);
      else if (tryAt(i, position + step)) steps[i] = 1.5 * step;
      else steps[i] = tryAt(i, position - step) ? -step : 0.4 * step;
    }
  }
  return best;
}

/** Looks for the highest score. Gives every point that it started from or climbed to, the best first. */
export function climb(task: Climb): Point[] {
  const { space, anchors, evaluations, random } = task;
  const rate = (raw: Point): Candidate => {
    const point = space.snap(raw);
    return { point, score: task.score(point) };
  };
  const byScore = (a: Candidate, b: Candidate): number => b.score - a.score || 0;
  const scatter = (make: () => Point): Candidate[] =>
    Array.from({ length: Math.ceil((evaluations * SCATTERED_SHARE) / 2) }, () => rate(make())).sort(byScore);
  const far = scatter(() => space.draw(random));
  const close = scatter(() => near(pick(anchors, random), task));
  const each = (evaluations * (1 - SCATTERED_SHARE)) / STARTS;
  const peaks = [...far.slice(0, 1), ...close.slice(0, STARTS - 1)].map((start) => refine(start, each, task, rate));
  const all = [...peaks, ...far, ...close].sort(byScore);
  return [...new Map(all.map(({ point }) => [point.join(), point])).values()];
}
