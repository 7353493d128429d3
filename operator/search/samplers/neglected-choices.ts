import type { Outcomes, TrialOutcome } from '../history/outcomes.ts';
import type { Point } from '../space/space.ts';
import type { SampleContext } from './sampler.ts';

const FIRST = 20;
const EVERY = 4;

/** The points of the running trials, and of those in the later half or the better half. */
function* recentOrGood(outcomes: Outcomes, median: TrialOutcome): Iterable<Point> {
  yield* outcomes.lastRunning();
  const { trials } = outcomes;
  const laterHalf = trials.length - Math.max(FIRST, Math.ceil(trials.length / 2));
  for (let i = trials.length - 1; i >= 0; i--) {
    const trial = trials[i] as number;
    const loss = outcomes.lossOf(trial);
    const isGood = loss === median.loss ? trial <= median.trial : loss < median.loss;
    if (i >= laterHalf || isGood) yield outcomes.pointOf(trial);
  }
}

/**
 * A choice that was unlucky in its first trials looks bad to a model, and is never tried again. So now and then the
 * best trial runs again with one unordered choice replaced by one that no recent or good trial has.
 */
export function neglectedChoices({ space, index }: SampleContext, outcomes: Outcomes): Point[] {
  if (index < FIRST || index % EVERY !== 0 || outcomes.successCount === 0) return [];
  const ranks = [0, Math.ceil(outcomes.successCount / 2) - 1];
  const [{ point: best }, median] = outcomes.successes().at(ranks) as [TrialOutcome, TrialOutcome];
  let unused = space.free.flatMap((i) => {
    const axis = space.axes[i];
    if (!axis?.levels || axis.ordered || Number.isNaN(best[i])) return [];
    const { count } = axis.levels;
    return [{ i, positions: new Set(Array.from({ length: count }, (_, level) => axis.snap((level + 0.5) / count))) }];
  });
  for (const point of recentOrGood(outcomes, median)) {
    if (unused.length === 0) break;
    for (const { i, positions } of unused) {
      if (positions.delete(point[i] as number)) unused = unused.filter((axis) => axis.positions.size > 0);
    }
  }
  return unused.flatMap(({ i, positions }) => [...positions].map((position) => space.snap(best.with(i, position))));
}
