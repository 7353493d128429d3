import { LIMITS } from '../api/limits.ts';
import { hasPopulation } from '../api/scheduler.ts';
import type { Algorithm, Spec } from '../api/spec.ts';
import { gridSearchLength } from './grid-search.ts';
import { crossedGrid, gridSize } from './space/grid.ts';
import { Space } from './space/space.ts';

export function pickAlgorithm(spec: Spec): Algorithm {
  const { parameters, budget, search } = spec;
  if (search.algorithm !== 'auto') return search.algorithm;
  const space = new Space(parameters);
  // With nothing to vary, more than one trial can only mean repeats with other seeds.
  if (space.free.length === 0 && (budget.trials ?? 1) > 1) return 'random';
  const population = hasPopulation(spec.scheduler);

  if (gridSize(parameters) !== undefined) {
    const length = gridSearchLength(parameters, search.initial ?? []);
    const allGridded = parameters.every((parameter) => parameter.grid || parameter.derived);
    if (budget.trials === undefined ? budget.duration === undefined : budget.trials === length) return 'grid';
    // A grid would cut a population down to its own size.
    if (!population && (allGridded || (budget.trials ?? 0) > length)) return 'grid';
  }
  return 'sobol';
}

/** How many trials the experiment makes in all. Undefined when only `budget.duration` ends it. */
export function plannedTrials(spec: Spec, algorithm: Algorithm): number | undefined {
  const { parameters, budget } = spec;
  const initial = spec.search.initial ?? [];
  if (spec.scheduler?.replay) return budget.trials ?? 1;
  if (algorithm === 'grid') return Math.min(budget.trials ?? LIMITS.trials, gridSearchLength(parameters, initial));
  if (budget.trials !== undefined || budget.duration !== undefined) return budget.trials;
  return Math.min(LIMITS.trials, initial.length + crossedGrid(parameters).size);
}
