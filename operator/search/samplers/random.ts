import type { Point } from '../space/space.ts';
import type { Task } from './sampler.ts';

export function* sampleRandom({ space, random }: Task): Iterable<Point> {
  while (true) yield space.draw(random);
}
