import { dot, factorize, inverse, symmetricProduct } from './cholesky.ts';
import { type Kernel, matern, maternSlope, OFFSET, ripples, singleRoot, squaredGap } from './kernel.ts';
import { minimize, type Slope } from './minimize.ts';
import type { Warp } from './warp.ts';

export interface Fit {
  kernel: Kernel;
  noise: number;
  logOffset: number;
}

/** What is fitted: the logs of each dimension's weight, and after them those of these. A smooth fit lacks the last. */
const [JOINT, SINGLE, NOISE, WARP, RIPPLE] = [0, 1, 2, 3, 4];
const NOISE_FLOOR = 1e-6;
const EVALUATIONS = { smooth: 30, rippled: 20 };
/** By how much ripples have to raise the log posterior. A model that always has them takes noise for a pattern. */
const RIPPLE_EVIDENCE = 1.5;

/** Normal priors. Length scales grow with the root of the dimension, as Hvarfner et al. (2024) advise. */
function priorsFor(unordered: Uint8Array): { centre: number; spread: number }[] {
  const scale = Math.log(8 / unordered.length);
  return [
    ...Array.from(unordered, (flag) => ({ centre: flag ? scale - 1.5 : scale, spread: 1.5 })),
    { centre: -0.5, spread: 1.5 },
    { centre: 0.5 - Math.log(unordered.length), spread: 1.5 },
    { centre: -5.5, spread: 2.5 },
    { centre: 0, spread: 1 },
    { centre: -3, spread: 2.5 },
  ];
}

function fitOf(logs: Float64Array, unordered: Uint8Array): Fit {
  const d = unordered.length;
  const at = (slot: number): number => Math.exp(logs[d + slot] as number);
  const ripple = logs.length > d + RIPPLE ? at(RIPPLE) : 0;
  return {
    kernel: { unordered, weights: logs.slice(0, d).map(Math.exp), joint: at(JOINT), single: at(SINGLE), ripple },
    noise: at(NOISE) + NOISE_FLOOR,
    logOffset: logs[d + WARP] as number,
  };
}

/** The negative log marginal likelihood, with its gradient (Rasmussen and Williams 2006, equation 5.9). */
export function misfit(points: Float64Array[], unordered: Uint8Array, warp: Warp): (logs: Float64Array) => Slope {
  const [n, d] = [points.length, unordered.length];
  const pairs = (n * (n + 1)) / 2;
  const [gaps, fine] = [new Float64Array(pairs * d), new Float64Array(pairs)];
  let filled = 0;
  points.forEach((a, i) => {
    for (const b of points.slice(0, i + 1)) {
      fine[filled / d] = ripples(a, b, unordered);
      for (let k = 0; k < d; k++) gaps[filled++] = squaredGap(a[k] as number, b[k] as number, unordered[k] as number);
    }
  });
  const [matrix, scratch] = [new Float64Array(n * n), new Float64Array(n * n)];
  const [distances, joints, roots] = [new Float64Array(pairs), new Float64Array(pairs), new Float64Array(pairs * d)];

  const fill = ({ weights, joint, single, ripple }: Kernel, noise: number): void => {
    for (let i = 0, pair = 0; i < n; i++) {
      for (let j = 0; j <= i; j++, pair++) {
        let distance = 0;
        let singles = 0;
        for (let k = 0, at = pair * d; k < d; k++, at++) {
          const part = (weights[k] as number) * (gaps[at] as number);
          const root = singleRoot(part);
          roots[at] = root;
          distance += part;
          singles += root * root;
        }
        distances[pair] = distance;
        joints[pair] = joint * matern(distance);
        const shared = OFFSET + (joints[pair] as number) + single * singles + ripple * (fine[pair] as number);
        matrix[i * n + j] = shared + (i === j ? noise : 0);
      }
    }
  };

  const slopes = (
    { weights, joint, single, ripple }: Kernel,
    noise: number,
    inverted: Float64Array,
    alpha: Float64Array,
  ): Float64Array => {
    const gradient = new Float64Array(d + RIPPLE + 1);
    let [byJoint, bySingle, byNoise, byRipple] = [0, 0, 0, 0];
    for (let i = 0, pair = 0; i < n; i++) {
      for (let j = 0; j <= i; j++, pair++) {
        const pull =
          ((inverted[i * n + j] as number) - (alpha[i] as number) * (alpha[j] as number)) * (i === j ? 0.5 : 1);
        const jointSlope = joint * maternSlope(distances[pair] as number);
        let singles = 0;
        for (let k = 0, at = pair * d; k < d; k++, at++) {
          const root = roots[at] as number;
          singles += root * root;
          gradient[k] =
            (gradient[k] as number) + pull * (gaps[at] as number) * (jointSlope - single * root * root * root);
        }
        byJoint += pull * (joints[pair] as number);
        bySingle += pull * singles;
        byRipple += pull * (fine[pair] as number);
        if (i === j) byNoise += pull;
      }
    }
    for (let k = 0; k < d; k++) gradient[k] = (gradient[k] as number) * (weights[k] as number);
    gradient.set([byJoint, bySingle * single, byNoise * (noise - NOISE_FLOOR)], d);
    gradient[d + RIPPLE] = byRipple * ripple;
    return gradient;
  };

  return (logs) => {
    const { kernel, noise, logOffset } = fitOf(logs, unordered);
    fill(kernel, noise);
    if (!factorize(matrix, n)) return { value: Number.POSITIVE_INFINITY, gradient: new Float64Array(logs.length) };
    const { targets, logSlope } = warp(logOffset);
    const inverted = inverse(matrix, n, scratch);
    const alpha = symmetricProduct(inverted, targets);
    const gradient = slopes(kernel, noise, inverted, alpha).subarray(0, logs.length);
    const nudged = warp(logOffset + 1e-5);
    gradient[d + WARP] = (dot(alpha, nudged.targets) - dot(alpha, targets) - nudged.logSlope + logSlope) / 1e-5;
    let value = 0.5 * dot(alpha, targets) - logSlope;
    for (let i = 0; i < n; i++) value += Math.log(matrix[i * n + i] as number);
    return { value, gradient };
  };
}

/** The most probable kernel, noise and warp for the values at these points. */
export function fitKernel(points: Float64Array[], unordered: Uint8Array, warp: Warp, { mayRipple = false } = {}): Fit {
  const priors = priorsFor(unordered);
  const likelihood = misfit(points, unordered, warp);
  const objective = (logs: Float64Array): Slope => {
    let { value, gradient } = likelihood(logs);
    priors.slice(0, logs.length).forEach(({ centre, spread }, i) => {
      const z = ((logs[i] as number) - centre) / spread;
      value += 0.5 * z * z;
      gradient[i] = (gradient[i] as number) + z / spread;
    });
    return { value, gradient };
  };
  const centres = new Float64Array(priors.map(({ centre }) => centre));
  const smooth = minimize(objective, centres.slice(0, -1), EVALUATIONS.smooth);
  if (!mayRipple) return fitOf(smooth, unordered);
  const rippled = minimize(objective, centres, EVALUATIONS.rippled);
  return fitOf(objective(rippled).value < objective(smooth).value - RIPPLE_EVIDENCE ? rippled : smooth, unordered);
}
