import erfcx from '@stdlib/math-base-special-erfcx';
import quantile from '@stdlib/stats-base-dists-normal-quantile';

const LOG_ROOT_TWO_PI = 0.5 * Math.log(2 * Math.PI);
const ROOT_HALF_PI = Math.sqrt(Math.PI / 2);

export function normalQuantile(probability: number): number {
  return quantile(probability, 0, 1);
}

/** Accurate far into the lower tail, where the probability itself underflows. */
export function logNormalCdf(z: number): number {
  if (z > 0) return Math.log1p(-Math.exp(logNormalCdf(-z)));
  return Math.log(0.5 * erfcx(-z * Math.SQRT1_2)) - 0.5 * z * z;
}

export function normalCdf(z: number): number {
  return Math.exp(logNormalCdf(z));
}

/** The log of E[max(best - Y, 0)] for a normal Y. It keeps a slope where the plain form is 0 (Ament et al. 2023). */
export function logExpectedImprovement(mean: number, deviation: number, best: number): number {
  const z = (best - mean) / deviation;
  const logDensity = -0.5 * z * z - LOG_ROOT_TWO_PI;
  if (z > -1) return Math.log(deviation * (Math.exp(logDensity) + z * normalCdf(z)));
  const tail = z > -1e4 ? 1 + z * ROOT_HALF_PI * erfcx(-z * Math.SQRT1_2) : 1 / (z * z);
  return Math.log(deviation * tail) + logDensity;
}
