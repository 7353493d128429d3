import { sobolPoint } from '../numerics/sobol-sequence.ts';
import { seeded } from '../random-source.ts';
import type { Point } from '../space/space.ts';
import type { SampleContext } from './sampler.ts';

export function sampleSobol({ request, space, index }: SampleContext): Iterable<Point> {
  return [sobolPoint(index, space.axes.length, seeded(request.seed, 'sobol'))];
}
