import { initialPoints } from '../api/initial-points.ts';
import { LIMITS } from '../api/limits.ts';
import { traitsOf } from '../api/scheduler.ts';
import { type Algorithm, hasOverallLimit, type Spec } from '../api/spec.ts';
import { gridSearchLength } from './grid-search.ts';
import { crossedGrid, gridSize } from './space/grid.ts';
import { Space } from './space/space.ts';

/** Above these, the Gaussian process sees too small a share of the trials, or has too many length scales to fit. */
const GP_TRIALS = 1000;
const GP_PARAMETERS = 64;

function isSmooth({ parameters, axes, free }: Space): boolean {
  return parameters.every(({ when, grid }) => !when && !grid) && free.every((i) => !axes[i]?.levels);
}

/** What `search.algorithm` means for this spec. */
export function pickAlgorithm(spec: Spec): Algorithm {
  const { parameters, budget, search } = spec;
  if (search.algorithm !== 'auto') return search.algorithm;
  // The space is not known yet.
  if (spec.trainable.style) return (budget.trials ?? 0) > GP_TRIALS ? 'tpe' : 'gp';
  const space = new Space(parameters);
  // With nothing to vary, more than one trial can only mean repeats with other seeds.
  if (space.free.length === 0 && (budget.trials ?? 1) > 1) return 'random';
  const population = traitsOf(spec.scheduler).population;

  if (gridSize(parameters) !== undefined) {
    const length = gridSearchLength(parameters, initialPoints(spec));
    const allGridded = parameters.every((parameter) => parameter.grid || parameter.derived);
    if (budget.trials === undefined ? !hasOverallLimit(budget) : budget.trials === length) return 'grid';
    // A grid would limit a population to its own size.
    if (!population && (allGridded || (budget.trials ?? 0) > length)) return 'grid';
  }
  // A population's members all start before any has a result, so there is nothing to learn from.
  if (population || traitsOf(spec.scheduler).replays || spec.objectives.length === 0) return 'sobol';
  const trials = budget.trials ?? 0;
  if (trials > GP_TRIALS && spec.objectives.length === 1 && !spec.scheduler && isSmooth(space)) return 'cmaes';
  // The model of `scheduler.auto` is there anyway, and it is `gp` that uses it.
  return (trials > GP_TRIALS && !traitsOf(spec.scheduler).plans) || space.free.length > GP_PARAMETERS ? 'tpe' : 'gp';
}

/** How many trials the experiment creates in total. Undefined when only time or iterations limit them. */
export function plannedTrials(spec: Spec, algorithm: Algorithm): number | undefined {
  const { parameters, budget } = spec;
  const initial = initialPoints(spec);
  if (traitsOf(spec.scheduler).replays) return budget.trials ?? 1;
  if (algorithm === 'grid') return Math.min(budget.trials ?? LIMITS.trials, gridSearchLength(parameters, initial));
  if (budget.trials !== undefined || hasOverallLimit(budget)) return budget.trials;
  return Math.min(LIMITS.trials, initial.length + crossedGrid(parameters).size);
}
