import { clamp } from '../numerics/statistics.ts';
import { pick, type Random, shuffled } from '../random-source.ts';
import type { Axis } from '../space/axis.ts';
import type { Point, Space } from '../space/space.ts';

interface Candidate {
  point: Point;
  score: number;
}

export interface AcquisitionProblem {
  space: Space;
  /** Higher is better. It is given snapped points. */
  score(point: Point): number;
  /** Good points to search near. */
  startPoints: Point[];
  /** About how often `score` may be called. */
  evaluations: number;
  random: Random;
}

const STARTS = 3;
/** The share of the evaluations that goes to random points, before the best of them are refined. */
const RANDOM_SHARE = 0.35;

function near(start: Point, { space, random }: AcquisitionProblem): Point {
  const point = start.slice();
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

/** A compass search with a step for perStart axis. It needs no gradient, so steps, choices and branches all work. */
function refine(
  start: Candidate,
  evaluations: number,
  { space, random }: AcquisitionProblem,
  evaluate: (point: Point) => Candidate,
): Candidate {
  const steps = new Float64Array(space.axes.length).fill(0.08);
  let best = start;
  let left = evaluations;
  const tryAt = (i: number, position: number): boolean => {
    const point = best.point.slice();
    point[i] = clamp(position, 0, 1);
    left--;
    const candidate = evaluate(point);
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

/** Looks for the highest score. Gives every point that it started from or reached, the best first. */
export function optimizeAcquisition(problem: AcquisitionProblem): Point[] {
  const { space, startPoints, evaluations, random } = problem;
  const evaluate = (raw: Point): Candidate => {
    const point = space.snap(raw);
    return { point, score: problem.score(point) };
  };
  const byScore = (a: Candidate, b: Candidate): number => b.score - a.score || 0;
  const drawMany = (draw: () => Point): Candidate[] =>
    Array.from({ length: Math.ceil((evaluations * RANDOM_SHARE) / 2) }, () => evaluate(draw())).sort(byScore);
  const far = drawMany(() => space.draw(random));
  const close = drawMany(() => near(pick(startPoints, random), problem));
  const perStart = (evaluations * (1 - RANDOM_SHARE)) / STARTS;
  const maxima = [...far.slice(0, 1), ...close.slice(0, STARTS - 1)].map((start) =>
    refine(start, perStart, problem, evaluate),
  );
  const all = [...maxima, ...far, ...close].sort(byScore);
  return [...new Map(all.map(({ point }) => [point.join(), point])).values()];
}
