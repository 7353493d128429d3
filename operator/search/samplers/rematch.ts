import { type Evidence, ranked, succeeded } from '../evidence/evidence.ts';
import type { Point } from '../space/space.ts';
import type { Task } from './sampler.ts';

const FIRST = 20;
const EVERY = 4;

/**
 * A name that was unlucky in its first trials looks bad to a model, and is never tried again. So now and then the
 * best trial is run with one name swapped for one that is neither in the better half of the trials nor in the later.
 */
export function rematches({ space, index }: Task, { outcomes, running }: Evidence): Point[] {
  if (index < FIRST || index % EVERY !== 0) return [];
  const successes = ranked(outcomes).filter(succeeded);
  const leader = successes[0]?.point;
  if (!leader) return [];
  const better = successes.slice(0, Math.ceil(successes.length / 2));
  const later = outcomes.slice(-Math.max(FIRST, Math.ceil(outcomes.length / 2)));
  const heard = [...running, ...[...better, ...later].map(({ point }) => point)];
  return space.free.flatMap((i) => {
    const axis = space.axes[i];
    if (!axis?.levels || axis.ordered || Number.isNaN(leader[i])) return [];
    const { count } = axis.levels;
    const taken = new Set(heard.map((point) => point[i]));
    return Array.from({ length: count }, (_, level) => axis.snap((level + 0.5) / count))
      .filter((position) => !taken.has(position))
      .map((position) => space.snap(leader.with(i, position)));
  });
}
