import { Posterior } from '../../../../operator/search/numerics/posterior.ts';
import { mean } from '../../../../operator/search/numerics/statistics.ts';
import type { Split } from './dataset.ts';

export interface KernelRidge {
  kernel: 'radial' | 'laplace' | 'polynomial';
  penalty: number;
  gamma: number;
  /** How many of the features it sees. */
  features: number;
  degree?: number;
  offset?: number;
}

function kernelOf({ kernel, gamma, features, degree = 1, offset = 0 }: KernelRidge) {
  return (a: Float64Array, b: Float64Array): number => {
    let total = 0;
    for (let j = 0; j < features; j++) {
      const [u, v] = [a[j] as number, b[j] as number];
      total += kernel === 'polynomial' ? u * v : kernel === 'radial' ? (u - v) ** 2 : Math.abs(u - v);
    }
    return kernel === 'polynomial' ? (gamma * total + offset) ** degree : Math.exp(-gamma * total);
  };
}

/** Kernel ridge regression, which is a Gaussian process's mean. Gives the root mean square validation error. */
export function kernelRidge({ training, validation }: Split, settings: KernelRidge): number {
  const base = mean(training.map(({ y }) => y));
  const measurements = training.map(({ x, y }) => ({ x, y: y - base, noise: settings.penalty }));
  const model = new Posterior(kernelOf(settings), measurements);
  return Math.sqrt(mean(validation.map(({ x, y }) => (base + model.predict(x).mean - y) ** 2)));
}
