import { addScaled, dot } from './cholesky.ts';

export interface Slope {
  value: number;
  gradient: Float64Array;
}

interface Correction {
  moved: Float64Array;
  turned: Float64Array;
}

/** No coordinate moves further in one step. Ours are logarithms, for which this is a factor of 7. */
const LONGEST_STEP = 2;
const TOLERANCE = 0.01;

/** The two-loop recursion of L-BFGS (Nocedal 1980). */
function descent(gradient: Float64Array, corrections: Correction[]): Float64Array {
  const direction = gradient.map((slope) => -slope);
  const shares = corrections.toReversed().map(({ moved, turned }) => {
    const share = dot(moved, direction) / dot(moved, turned);
    addScaled(direction, -share, turned);
    return share;
  });
  const last = corrections.at(-1);
  const scale = last ? dot(last.moved, last.turned) / dot(last.turned, last.turned) : 0.3;
  const scaled = direction.map((value) => value * scale);
  for (const { moved, turned } of corrections) {
    addScaled(scaled, (shares.pop() as number) - dot(turned, scaled) / dot(moved, turned), moved);
  }
  return scaled;
}

/** A local minimum, or the best point found within `evaluations` calls. `objective` may return Infinity. */
export function minimize(
  objective: (x: Float64Array) => Slope,
  start: Float64Array,
  evaluations: number,
): Float64Array {
  const corrections: Correction[] = [];
  let x = start;
  let here = objective(x);
  let shrink = 1;
  for (let used = 1; used < evaluations && shrink > 1e-3; used++) {
    const direction = descent(here.gradient, corrections);
    const length = shrink * Math.min(1, LONGEST_STEP / Math.max(...direction.map(Math.abs)));
    const next = addScaled(x.slice(), length, direction);
    const there = objective(next);
    const gain = here.value - there.value;
    if (!(gain > 0)) {
      shrink /= 3;
      continue;
    }
    const moved = addScaled(next.slice(), -1, x);
    const turned = addScaled(there.gradient.slice(), -1, here.gradient);
    if (dot(moved, turned) > 1e-10) corrections.push({ moved, turned });
    [x, here, shrink] = [next, there, 1];
    if (gain < TOLERANCE && dot(here.gradient, here.gradient) < 1) break;
  }
  return x;
}
