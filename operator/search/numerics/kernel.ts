/**
 * A Matérn 5/2 kernel over all dimensions, plus one small kernel for each dimension alone, plus a constant.
 * Hyperparameters mostly act independently, and with the sum a few trials can show that for the whole space.
 */
export interface Kernel {
  /** 1 for a dimension whose values are only ever equal or different. */
  unordered: Uint8Array;
  /** One over the square of each dimension's length scale. */
  weights: Float64Array;
  /** The variances of the Matérn term and of each one-dimensional term. */
  joint: number;
  single: number;
}

/** The variance of the constant term, which stands for an unknown mean of standardised values. */
export const OFFSET = 1;

export function squaredGap(a: number, b: number, unordered: number): number {
  const gap = a - b;
  return unordered && gap !== 0 ? 1 : gap * gap;
}

export function matern(squaredDistance: number): number {
  const r = Math.sqrt(5 * squaredDistance);
  return (1 + r + (r * r) / 3) * Math.exp(-r);
}

/** The derivative of `matern`. */
export function maternSlope(squaredDistance: number): number {
  const r = Math.sqrt(5 * squaredDistance);
  return (-5 / 6) * (1 + r) * Math.exp(-r);
}

/** The one-dimensional term is the square of this: a rational quadratic, which needs no exponential. */
export function singleRoot(squaredDistance: number): number {
  return 1 / (1 + squaredDistance / 2);
}

export function covariance(kernel: Kernel, a: Float64Array, b: Float64Array): number {
  const { unordered, weights, joint, single } = kernel;
  let distance = 0;
  let singles = 0;
  for (let j = 0; j < weights.length; j++) {
    const part = (weights[j] as number) * squaredGap(a[j] as number, b[j] as number, unordered[j] as number);
    const root = singleRoot(part);
    distance += part;
    singles += root * root;
  }
  return OFFSET + joint * matern(distance) + single * singles;
}
