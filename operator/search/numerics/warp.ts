import { ascending, deviation, mean, quantile } from './statistics.ts';

/** In typical gaps to the lowest loss: the warp is nearly straight up to the first, and flat from the second on. */
const [KNEE, LONGEST_GAP] = [20, 100];

/** Maps losses to standardised values, and back. */
export interface Warp {
  to(loss: number): number;
  from(warped: number): number;
}

/**
 * Only far outliers are compressed, since a loss of 1e30 would hide all other differences. A stronger warp, such as a
 * fitted logarithm, makes the lowest loss so far look like a bound. The search then stops exploring.
 */
export function warpOf(losses: number[]): Warp {
  const sorted = ascending(losses);
  const lowest = sorted[0] as number;
  // Halved, so that the widest range of floats does not overflow.
  const gapTo = (loss: number): number => loss / 2 - lowest / 2;
  const unit = gapTo(quantile(sorted, 0.6)) || gapTo(sorted.find((loss) => loss > lowest) ?? lowest) || 1;
  const compress = (loss: number): number => Math.log1p(Math.min(gapTo(loss) / unit, LONGEST_GAP) / KNEE);
  const compressed = losses.map(compress);
  const [centre, spread] = [mean(compressed), deviation(compressed) || 1];
  return {
    to: (loss) => (compress(loss) - centre) / spread,
    from: (warped) => lowest + 2 * unit * KNEE * Math.expm1(centre + warped * spread),
  };
}
