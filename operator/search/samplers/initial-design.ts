import type { Outcomes } from '../history/outcomes.ts';
import { top } from '../history/ranking.ts';
import { clamp } from '../numerics/statistics.ts';
import type { Point } from '../space/space.ts';
import { defaultPoint } from './default-prior.ts';
import type { SampleContext } from './sampler.ts';
import { sampleSobol } from './sobol.ts';

/** A warm start begins by running this many of the earlier experiments' best configurations. */
const RERUNS = 3;

/** The candidates for as long as a model would have too little data. Undefined after that. */
export function initialDesign(context: SampleContext, outcomes: Outcomes, prior: Outcomes): Point[] | undefined {
  if (prior.successCount > 0 && context.index < RERUNS) {
    return [...top(prior.successes(), 4 * RERUNS).map(({ point }) => point), ...sampleSobol(context)];
  }
  const wanted = defaultPoint(context) ? 5 : clamp(context.space.free.length + 2, 5, 10);
  const started = context.history.size + prior.successCount;
  const known = outcomes.successCount + prior.successCount;
  return started < wanted || known < 3 ? [...sampleSobol(context)] : undefined;
}
