import { dot, factorize, solveLower } from './cholesky.ts';

export type Covariance = (a: Float64Array, b: Float64Array) => number;

export interface Measurement {
  x: Float64Array;
  y: number;
  /** The variance of the error in `y`. */
  noise: number;
}

export interface Prediction {
  mean: number;
  deviation: number;
}

export function covarianceMatrix(covariance: Covariance, points: Float64Array[]): Float64Array {
  const n = points.length;
  const matrix = new Float64Array(n * n);
  points.forEach((x, i) => {
    for (let j = 0; j <= i; j++) matrix[i * n + j] = covariance(x, points[j] as Float64Array);
  });
  return matrix;
}

/** A Gaussian process with mean 0, given some measurements (Rasmussen and Williams 2006, algorithm 2.1). */
export class Posterior {
  readonly #covariance: Covariance;
  readonly #points: Float64Array[];
  readonly #factor: Float64Array;
  readonly #whitened: Float64Array;
  readonly #scratch: Float64Array;
  /** The log of the measurements' marginal likelihood, without its constant term. */
  readonly logLikelihood: number;

  constructor(covariance: Covariance, measurements: Measurement[]) {
    const n = measurements.length;
    this.#covariance = covariance;
    this.#points = measurements.map(({ x }) => x);
    this.#scratch = new Float64Array(n);
    this.#factor = factorWithJitter(covarianceMatrix(covariance, this.#points), measurements);
    this.#whitened = solveLower(this.#factor, new Float64Array(measurements.map(({ y }) => y)));
    const logRootDeterminant = measurements.reduce((sum, _, i) => sum + Math.log(this.#factor[i * n + i] as number), 0);
    this.logLikelihood = -0.5 * dot(this.#whitened, this.#whitened) - logRootDeterminant;
  }

  /** Of the function itself, without the noise of measuring it. */
  predict(x: Float64Array): Prediction {
    const [points, shared, covariance] = [this.#points, this.#scratch, this.#covariance];
    for (let i = 0; i < points.length; i++) shared[i] = covariance(x, points[i] as Float64Array);
    solveLower(this.#factor, shared);
    const variance = covariance(x, x) - dot(shared, shared);
    return { mean: dot(shared, this.#whitened), deviation: Math.sqrt(Math.max(variance, 1e-12)) };
  }

  /** The prediction at each of `others`, with its covariance with the function at `x`. */
  predictBeside(x: Float64Array, others: Float64Array[]): (Prediction & { covariance: number })[] {
    this.predict(x);
    const explained = this.#scratch.slice();
    return others.map((other) => ({
      ...this.predict(other),
      covariance: this.#covariance(x, other) - dot(explained, this.#scratch),
    }));
  }
}

/** Rounding can make the matrix of nearly equal points singular. A little more noise fixes that. */
function factorWithJitter(matrix: Float64Array, measurements: Measurement[]): Float64Array {
  const n = measurements.length;
  for (let jitter = 1e-10; jitter < 1e4; jitter *= 100) {
    const factor = matrix.slice();
    measurements.forEach(({ noise }, i) => {
      factor[i * n + i] = (factor[i * n + i] as number) + noise + jitter;
    });
    if (factorize(factor, n)) return factor;
  }
  throw new Error('The covariance matrix of the search model is not finite');
}
