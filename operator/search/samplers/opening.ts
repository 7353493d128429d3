import { type Evidence, ranked, succeeded } from '../evidence/evidence.ts';
import { clamp } from '../numerics/statistics.ts';
import type { Point } from '../space/space.ts';
import type { Task } from './sampler.ts';
import { sampleSobol } from './sobol.ts';

/** A warm start begins by running this many of the earlier experiments' best configurations. */
const RERUNS = 3;

/** The offers for as long as a model would have too little to go on. Undefined after that. */
export function opening(task: Task, { outcomes, prior }: Evidence): Point[] | undefined {
  const earlier = prior.filter(succeeded);
  if (earlier.length > 0 && task.index < RERUNS) {
    return [
      ...ranked(earlier)
        .slice(0, 4 * RERUNS)
        .map(({ point }) => point),
      ...sampleSobol(task),
    ];
  }
  const wanted = clamp(task.space.free.length + 2, 5, 10);
  const started = task.request.history.length + earlier.length;
  const known = outcomes.filter(succeeded).length + earlier.length;
  return started < wanted || known < 3 ? [...sampleSobol(task)] : undefined;
}
