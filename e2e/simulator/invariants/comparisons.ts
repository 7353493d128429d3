import { traitsOf } from '../../../operator/api/scheduler.ts';
import type { Result } from '../history.ts';
import { behaviourOf, strideOf } from '../runner/trainable.ts';
import { invariant, type World } from '../world.ts';
import { decidingStep } from './arrivals.ts';
import type { Finished } from './results.ts';
import { hasWarning } from './winner.ts';

// The values that a scheduler compares come from the same amount of training, or else there is a warning.

/** Amounts that differ by no more than a quarter count as the same. */
const TOLERANCE = 1.25;
/** Without a clock, whole epochs show a difference for certain only after this many results, and if it is this large. */
const WITHOUT_CLOCK = { results: 4, factor: 4 };

const spreadOf = (amounts: number[]): number =>
  amounts.length === 0 ? 1 : Math.max(...amounts) / Math.min(...amounts);

/** Under a clock: the largest spread of the epochs behind the stored marks of one decision point. */
function spreadOfMarks(trials: Finished[], results: Result[]): number {
  const byTrial = Map.groupBy(results, ({ trial }) => trial);
  const amounts = trials.flatMap(({ spec, status }) =>
    (status.marks ?? []).flatMap(({ iteration, attempt, value }) => {
      // The mark of a resumed attempt may be from the one before.
      const source = byTrial
        .get(spec.number)
        ?.findLast(({ by, steps }) => by.attempt <= attempt && decidingStep(steps, iteration));
      const step = source && decidingStep(source.steps, iteration);
      return step && value !== undefined ? [{ iteration, epoch: step.epoch }] : [];
    }),
  );
  const points = Map.groupBy(amounts, ({ iteration }) => iteration).values();
  return Math.max(1, ...points.map((all) => spreadOf(all.map(({ epoch }) => epoch))));
}

/** Whether any two results that could decide the same iteration came from plainly different amounts of training. */
function anyDiffer(results: Result[]): boolean {
  const furthest = results.reduce((most, { steps }) => Math.max(most, steps.at(-1)?.iteration ?? 0), 0);
  for (let point = 1; point <= furthest; point++) {
    const epochs = new Set(results.flatMap(({ steps }) => decidingStep(steps, point)?.epoch ?? []));
    if (spreadOf([...epochs]) > TOLERANCE) return true;
  }
  return false;
}

export function checkComparisons(world: World): void {
  const { spec, status } = world.experiment;
  const { results, deleted } = world.history;
  if (hasWarning(world, 'UnevenIterations')) {
    invariant(anyDiffer(results), () => 'UnevenIterations is false: all trials trained alike');
    return;
  }
  const behaviour = behaviourOf(spec);
  if (status?.phase !== 'Succeeded' || !traitsOf(spec.scheduler).ranksTrials) return;
  const trials = ([...world.trials.values()] as Finished[]).filter((trial) => !deleted.has(trial.spec.number));
  const missing = (spread: number): string => `UnevenIterations is missing: trials differ by a factor of ${spread}`;
  if (spec.progress) {
    const spread = spreadOfMarks(trials, results);
    invariant(spread <= TOLERANCE, () => missing(spread));
    return;
  }
  // A script's own count of epochs may begin again in a later attempt, so only a first one is evidence.
  const telling = trials.filter(({ status }) => status.attempt === 0 && status.iteration >= WITHOUT_CLOCK.results);
  const spread = spreadOf(telling.map((trial) => strideOf(behaviour, trial.spec.parameters)));
  invariant(spread < WITHOUT_CLOCK.factor, () => missing(spread));
}
