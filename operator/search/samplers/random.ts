import type { Point } from '../space/space.ts';
import type { SampleContext } from './sampler.ts';

export function* sampleRandom({ space, random }: SampleContext): Iterable<Point> {
  while (true) yield space.draw(random);
}
