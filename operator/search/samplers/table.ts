import type { Algorithm } from '../../api/spec.ts';
import { sampleRandom } from './random.ts';
import type { Sampler } from './sampler.ts';
import { sampleSobol } from './sobol.ts';

const SAMPLERS: Partial<Record<Algorithm, { sample: Sampler; learns: boolean }>> = {
  random: { sample: sampleRandom, learns: false },
  sobol: { sample: sampleSobol, learns: false },
};

/** Whether the algorithm reads `history` and `prior`. */
export function learns(algorithm: Algorithm): boolean {
  return SAMPLERS[algorithm]?.learns ?? false;
}

export function samplerOf(algorithm: Algorithm): Sampler {
  const entry = SAMPLERS[algorithm];
  if (!entry) throw new Error(`The algorithm ${algorithm} has no sampler`);
  return entry.sample;
}
