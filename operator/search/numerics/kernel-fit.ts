import { dot, factorize, inverse, symmetricProduct } from './cholesky.ts';
import { type Kernel, matern, maternSlope, OFFSET, singleRoot, squaredGap } from './kernel.ts';
import { minimize, type ValueAndGradient } from './minimize.ts';

export interface Fit {
  kernel: Kernel;
  noise: number;
}

/** The fit finds the log of each dimension's weight, then the logs of these. */
const [JOINT, SINGLE, NOISE] = [0, 1, 2];
const MIN_NOISE = 1e-6;
const EVALUATIONS = 30;

/** Normal priors. Length scales grow with the root of the dimension, as Hvarfner et al. (2024) advise. */
function priorsFor(unordered: Uint8Array): { centre: number; spread: number }[] {
  const scale = Math.log(8 / unordered.length);
  return [
    ...Array.from(unordered, (flag) => ({ centre: flag ? scale - 1.5 : scale, spread: 1.5 })),
    { centre: -0.5, spread: 1.5 },
    { centre: 0.5 - Math.log(unordered.length), spread: 1.5 },
    { centre: -5.5, spread: 2.5 },
  ];
}

function fitOf(logs: Float64Array, unordered: Uint8Array): Fit {
  const d = unordered.length;
  const at = (slot: number): number => Math.exp(logs[d + slot] as number);
  return {
    kernel: { unordered, weights: logs.slice(0, d).map(Math.exp), joint: at(JOINT), single: at(SINGLE) },
    noise: at(NOISE) + MIN_NOISE,
  };
}

/** The negative log marginal likelihood, with its gradient (Rasmussen and Williams 2006, equation 5.9). */
export function negativeLogLikelihood(
  points: Float64Array[],
  unordered: Uint8Array,
  targets: Float64Array,
): (logs: Float64Array) => ValueAndGradient {
  const [n, d] = [points.length, unordered.length];
  const pairs = (n * (n + 1)) / 2;
  const gaps = new Float64Array(pairs * d);
  let filled = 0;
  points.forEach((a, i) => {
    for (const b of points.slice(0, i + 1)) {
      for (let k = 0; k < d; k++) gaps[filled++] = squaredGap(a[k] as number, b[k] as number, unordered[k] as number);
    }
  });
  const [matrix, scratch] = [new Float64Array(n * n), new Float64Array(n * n)];
  const [distances, joints, roots] = [new Float64Array(pairs), new Float64Array(pairs), new Float64Array(pairs * d)];

  const fill = ({ weights, joint, single }: Kernel, noise: number): void => {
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
        const shared = OFFSET + (joints[pair] as number) + single * singles;
        matrix[i * n + j] = shared + (i === j ? noise : 0);
      }
    }
  };

  const gradientOf = (
    { weights, joint, single }: Kernel,
    noise: number,
    inverted: Float64Array,
    alpha: Float64Array,
  ): Float64Array => {
    const gradient = new Float64Array(d + NOISE + 1);
    let [byJoint, bySingle, byNoise] = [0, 0, 0];
    for (let i = 0, pair = 0; i < n; i++) {
      for (let j = 0; j <= i; j++, pair++) {
        const pairWeight =
          ((inverted[i * n + j] as number) - (alpha[i] as number) * (alpha[j] as number)) * (i === j ? 0.5 : 1);
        const jointSlope = joint * maternSlope(distances[pair] as number);
        let singles = 0;
        for (let k = 0, at = pair * d; k < d; k++, at++) {
          const root = roots[at] as number;
          singles += root * root;
          gradient[k] =
            (gradient[k] as number) + pairWeight * (gaps[at] as number) * (jointSlope - single * root * root * root);
        }
        byJoint += pairWeight * (joints[pair] as number);
        bySingle += pairWeight * singles;
        if (i === j) byNoise += pairWeight;
      }
    }
    for (let k = 0; k < d; k++) gradient[k] = (gradient[k] as number) * (weights[k] as number);
    gradient.set([byJoint, bySingle * single, byNoise * (noise - MIN_NOISE)], d);
    return gradient;
  };

  return (logs) => {
    const { kernel, noise } = fitOf(logs, unordered);
    fill(kernel, noise);
    if (!factorize(matrix, n)) return { value: Number.POSITIVE_INFINITY, gradient: new Float64Array(logs.length) };
    const inverted = inverse(matrix, n, scratch);
    const alpha = symmetricProduct(inverted, targets);
    const gradient = gradientOf(kernel, noise, inverted, alpha);
    let value = 0.5 * dot(alpha, targets);
    for (let i = 0; i < n; i++) value += Math.log(matrix[i * n + i] as number);
    return { value, gradient };
  };
}

/** The most probable kernel and noise for the standardised values at these points. With no points, the prior's. */
export function fitKernel(points: Float64Array[], unordered: Uint8Array, targets: Float64Array): Fit {
  const priors = priorsFor(unordered);
  const likelihood = negativeLogLikelihood(points, unordered, targets);
  const objective = (logs: Float64Array): ValueAndGradient => {
    let { value, gradient } = likelihood(logs);
    priors.forEach(({ centre, spread }, i) => {
      const z = ((logs[i] as number) - centre) / spread;
      value += 0.5 * z * z;
      gradient[i] = (gradient[i] as number) + z / spread;
    });
    return { value, gradient };
  };
  return fitOf(minimize(objective, new Float64Array(priors.map(({ centre }) => centre)), EVALUATIONS), unordered);
}
