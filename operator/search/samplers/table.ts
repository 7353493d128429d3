import type { Algorithm } from '../../api/spec.ts';
import { sampleCmaes } from './cmaes.ts';
import { sampleGp } from './gp.ts';
import { sampleRandom } from './random.ts';
import type { Sampler } from './sampler.ts';
import { sampleSobol } from './sobol.ts';
import { sampleTpe } from './tpe.ts';

/** Every algorithm but `grid`, which lists its points and does not sample. */
export const SAMPLERS: Record<Exclude<Algorithm, 'grid'>, { sample: Sampler; learns: boolean }> = {
  random: { sample: sampleRandom, learns: false },
  sobol: { sample: sampleSobol, learns: false },
  tpe: { sample: sampleTpe, learns: true },
  gp: { sample: sampleGp, learns: true },
  cmaes: { sample: sampleCmaes, learns: true },
};

/** Whether the algorithm reads `history` and `prior`. */
export function learns(algorithm: Algorithm): boolean {
  return algorithm !== 'grid' && SAMPLERS[algorithm].learns;
}
