import { logNormalCdf } from './normal.ts';
import { type Covariance, covarianceMatrix, Posterior } from './posterior.ts';

const SWEEPS = 3;
const MIN_PRECISION = 1e-8;

/** The mean and variance of a normal belief once a probit label has been seen (Rasmussen and Williams, 3.58). */
function tilted(mean: number, variance: number, label: number): { mean: number; variance: number } {
  const scale = Math.sqrt(1 + variance);
  const z = (label * mean) / scale;
  const ratio = Math.exp(-0.5 * z * z - logNormalCdf(z)) / Math.sqrt(2 * Math.PI);
  return {
    mean: mean + (label * variance * ratio) / scale,
    variance: variance - (variance ** 2 * ratio * (z + ratio)) / (1 + variance),
  };
}

/**
 * Gaussian process classification by expectation propagation (Rasmussen and Williams 2006, algorithm 3.5).
 * Labels are 1 or -1. The result gives the log of the probability of a 1.
 */
export function classifier(
  covariance: Covariance,
  points: Float64Array[],
  labels: number[],
): (x: Float64Array) => number {
  const n = points.length;
  const belief = covarianceMatrix(covariance, points);
  const [precisions, shifts, column] = [new Float64Array(n), new Float64Array(n), new Float64Array(n)];
  for (let step = 0; step < SWEEPS * n; step++) {
    const i = step % n;
    let mean = 0;
    for (let j = 0; j < n; j++) {
      column[j] = belief[j <= i ? i * n + j : j * n + i] as number;
      mean += (column[j] as number) * (shifts[j] as number);
    }
    const variance = column[i] as number;
    const cavityPrecision = 1 / variance - (precisions[i] as number);
    const cavityShift = mean / variance - (shifts[i] as number);
    const seen = tilted(cavityShift / cavityPrecision, 1 / cavityPrecision, labels[i] as number);
    const precision = Math.max(1 / seen.variance - cavityPrecision, MIN_PRECISION);
    const change = precision - (precisions[i] as number);
    precisions[i] = precision;
    shifts[i] = seen.mean * (precision + cavityPrecision) - cavityShift;
    for (let j = 0; j < n; j++) {
      const share = ((column[j] as number) * change) / (1 + change * variance);
      for (let k = 0; k <= j; k++) belief[j * n + k] = (belief[j * n + k] as number) - share * (column[k] as number);
    }
  }
  const sites = points.map((x, i) => ({
    x,
    y: (shifts[i] as number) / (precisions[i] as number),
    noise: 1 / (precisions[i] as number),
  }));
  const posterior = new Posterior(covariance, sites);
  return (x) => {
    const { mean, deviation } = posterior.predict(x);
    return logNormalCdf(mean / Math.sqrt(1 + deviation ** 2));
  };
}
