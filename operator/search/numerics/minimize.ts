import { addScaled, dot } from './cholesky.ts';

export interface ValueAndGradient {
  value: number;
  gradient: Float64Array;
}

interface Correction {
  step: Float64Array;
  gradientChange: Float64Array;
}

/** No coordinate moves further in one step. Ours are logarithms, for which this is a factor of 7. */
const MAX_STEP = 2;
const TOLERANCE = 0.01;

/** The two-loop recursion of L-BFGS (Nocedal 1980). */
function descent(gradient: Float64Array, corrections: Correction[]): Float64Array {
  const direction = gradient.map((slope) => -slope);
  const shares = corrections.toReversed().map(({ step, gradientChange }) => {
    const share = dot(step, direction) / dot(step, gradientChange);
    addScaled(direction, -share, gradientChange);
    return share;
  });
  const last = corrections.at(-1);
  const scale = last ? dot(last.step, last.gradientChange) / dot(last.gradientChange, last.gradientChange) : 0.3;
  const scaled = direction.map((value) => value * scale);
  for (const { step, gradientChange } of corrections) {
    addScaled(scaled, (shares.pop() as number) - dot(gradientChange, scaled) / dot(step, gradientChange), step);
  }
  return scaled;
}

/** A local minimum, or the best point found within `evaluations` calls. `objective` may return Infinity. */
export function minimize(
  objective: (x: Float64Array) => ValueAndGradient,
  start: Float64Array,
  evaluations: number,
): Float64Array {
  const corrections: Correction[] = [];
  let x = start;
  let current = objective(x);
  let shrink = 1;
  for (let used = 1; used < evaluations && shrink > 1e-3; used++) {
    const direction = descent(current.gradient, corrections);
    const length = shrink * Math.min(1, MAX_STEP / Math.max(...direction.map(Math.abs)));
    const next = addScaled(x.slice(), length, direction);
    const candidate = objective(next);
    const gain = current.value - candidate.value;
    if (!(gain > 0)) {
      shrink /= 3;
      continue;
    }
    const step = addScaled(next.slice(), -1, x);
    const gradientChange = addScaled(candidate.gradient.slice(), -1, current.gradient);
    if (dot(step, gradientChange) > 1e-10) corrections.push({ step, gradientChange });
    [x, current, shrink] = [next, candidate, 1];
    if (gain < TOLERANCE && dot(current.gradient, current.gradient) < 1) break;
  }
  return x;
}
