import { sobolPoint } from '../numerics/sobol-sequence.ts';
import { seeded } from '../random-source.ts';
import type { Point } from '../space/space.ts';
import type { Task } from './sampler.ts';

export function sampleSobol({ request, space, index }: Task): Iterable<Point> {
  return [sobolPoint(index, space.axes.length, seeded(request.seed, 'sobol'))];
}
