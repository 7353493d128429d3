import type { Random } from '../random-source.ts';
import { addScaled, dot, factorize, solveLower } from './cholesky.ts';

const INITIAL_STEP = 0.25;

export function populationFor(dimensions: number): number {
  return 4 + Math.floor(3 * Math.log(Math.max(1, dimensions)));
}

/**
 * The state of CMA-ES, with the constants of Hansen's tutorial (2016). A Cholesky factor stands in for the
 * covariance's square root (Krause et al. 2016).
 */
export class Evolution {
  readonly mean: Float64Array;
  /** The weights of a generation's better half, best first. They add up to 1. */
  readonly weights: number[];
  readonly #covariance: Float64Array;
  readonly #stepPath: Float64Array;
  readonly #shapePath: Float64Array;
  #factor: Float64Array;
  #step = INITIAL_STEP;

  constructor(mean: Float64Array) {
    const n = mean.length;
    const population = populationFor(n);
    const raw = Array.from({ length: Math.floor(population / 2) }, (_, i) => Math.log((population + 1) / 2 / (i + 1)));
    const total = raw.reduce((sum, weight) => sum + weight);
    this.weights = raw.map((weight) => weight / total);
    this.mean = mean.slice();
    this.#covariance = new Float64Array(n * n);
    for (let i = 0; i < n; i++) this.#covariance[i * (n + 1)] = 1;
    this.#factor = this.#covariance.slice();
    this.#stepPath = new Float64Array(n);
    this.#shapePath = new Float64Array(n);
  }

  copy(): Evolution {
    const copy = new Evolution(this.mean);
    copy.#covariance.set(this.#covariance);
    copy.#stepPath.set(this.#stepPath);
    copy.#shapePath.set(this.#shapePath);
    // An update replaces the factor and never changes it, so it can be shared.
    copy.#factor = this.#factor;
    copy.#step = this.#step;
    return copy;
  }

  /** The standard deviation of the draws in one dimension. */
  spread(i: number): number {
    return this.#step * Math.sqrt(this.#covariance[i * (this.mean.length + 1)] as number);
  }

  sample(random: Random): Float64Array {
    const n = this.mean.length;
    const normal = this.mean.map(() => random.normal());
    return this.mean.map((centre, i) => centre + this.#step * dot(this.#factor.subarray(i * n, i * n + i + 1), normal));
  }

  /** A point may come from an older state, so a step is clipped to a likely length (Hansen 2011). NaN does not move. */
  #stepTo(point: Float64Array): Float64Array {
    const n = this.mean.length;
    const step = point.map((position, i) => (position - (this.mean[i] as number)) / this.#step || 0);
    const whitened = solveLower(this.#factor, step.slice());
    const share = Math.min(1, (Math.sqrt(n) + (2 * n) / (n + 2)) / Math.sqrt(dot(whitened, whitened)));
    return step.map((part) => part * share);
  }

  /** Learns from one generation, given best first. */
  update(generation: Float64Array[]): void {
    const n = this.mean.length;
    const mass = 1 / this.weights.reduce((sum, weight) => sum + weight ** 2, 0);
    const steps = generation.slice(0, this.weights.length).map((point) => this.#stepTo(point));
    const move = new Float64Array(n);
    for (const [i, step] of steps.entries()) addScaled(move, this.weights[i] as number, step);
    addScaled(this.mean, this.#step, move);

    const follow = (path: Float64Array, rate: number, towards: Float64Array): void => {
      addScaled(addScaled(path, -rate, path), Math.sqrt(rate * (2 - rate) * mass), towards);
    };
    const stepRate = (mass + 2) / (n + mass + 5);
    follow(this.#stepPath, stepRate, solveLower(this.#factor, move.slice()));
    follow(this.#shapePath, (4 + mass / n) / (n + 4 + (2 * mass) / n), move);

    const rankOne = 2 / ((n + 1.3) ** 2 + mass);
    const rankMany = Math.min(1 - rankOne, (2 * (mass - 1.75 + 1 / mass)) / ((n + 2) ** 2 + mass));
    addScaled(this.#covariance, -rankOne - rankMany, this.#covariance);
    this.#addOuter(rankOne, this.#shapePath);
    for (const [i, step] of steps.entries()) this.#addOuter(rankMany * (this.weights[i] as number), step);
    const factor = this.#covariance.slice();
    if (factorize(factor, n)) this.#factor = factor;

    const damping = 1 + stepRate + 2 * Math.max(0, Math.sqrt((mass - 1) / (n + 1)) - 1);
    const expected = Math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n));
    const excess = Math.sqrt(dot(this.#stepPath, this.#stepPath)) / expected - 1;
    this.#step = Math.min(1, this.#step * Math.exp(Math.min(1, (stepRate / damping) * excess)));
  }

  #addOuter(weight: number, vector: Float64Array): void {
    const n = vector.length;
    const covariance = this.#covariance;
    for (let i = 0; i < n; i++) {
      const scale = weight * (vector[i] as number);
      for (let j = 0; j <= i; j++)
        covariance[i * n + j] = (covariance[i * n + j] as number) + scale * (vector[j] as number);
    }
  }
}
