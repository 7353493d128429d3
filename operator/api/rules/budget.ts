import { durationSeconds } from '../duration.ts';
import { initialPoints } from '../initial-points.ts';
import { LIMITS } from '../limits.ts';
import { traitsOf } from '../scheduler.ts';
import { hasOverallLimit, parallelOf, type Spec } from '../spec.ts';
import { spaceSize } from './domain.ts';
import type { Findings, Rule } from './findings.ts';

export const checkBudget: Rule = (spec, findings) => {
  const { budget, workers } = spec;
  for (const field of ['duration', 'trialDuration', 'stepTimeout'] as const) {
    const text = budget[field];
    if (text !== undefined && durationSeconds(text) === 0) {
      findings.refuse(`budget.${field}`, 'must be longer than zero; leave it out for no limit');
    }
  }
  checkTrialCount(spec, findings);
  checkTotalIterations(spec, findings);
  const initial = initialPoints(spec).length;
  if (initial > (budget.trials ?? Infinity)) {
    findings.warn(
      'InitialCutShort',
      'budget.trials',
      `runs ${budget.trials} of the ${initial} points in search.initial`,
    );
  }

  if (workers.trialsPerPod > 1 && workers.reuse === 'Never') {
    findings.refuse('workers.reuse', 'cannot be Never when trialsPerPod is over 1; use Pod or Process');
  }
  const parallel = parallelOf(spec);
  if (workers.trialsPerPod > parallel) {
    findings.warn(
      'IdleSlots',
      'workers.trialsPerPod',
      `is over budget.parallel (${parallel}), so some slots stay idle`,
    );
  }
};

function checkTotalIterations({ budget, scheduler }: Spec, findings: Findings): void {
  const { totalIterations = Infinity, iterations = 1, trials = 1 } = budget;
  const field = 'budget.totalIterations';
  if (totalIterations < iterations)
    findings.refuse(field, `is below budget.iterations (${iterations}), so no trial could finish`);
  else if (traitsOf(scheduler).population && totalIterations < trials * iterations) {
    const problem = `is below the ${trials * iterations} that ${trials} members need, so only the best will finish`;
    findings.warn('PopulationCutShort', field, problem);
  }
}

function checkTrialCount({ budget, search, parameters, scheduler, trainable }: Spec, findings: Findings): void {
  const size = spaceSize(parameters);
  const points = size < 1e15 ? size.toLocaleString('en-US') : 'over 10^15';
  if (budget.trials !== undefined) {
    if (search.algorithm === 'grid' && budget.trials < size) {
      findings.warn('GridCutShort', 'budget.trials', `runs ${budget.trials} of the grid's ${points} points`);
    }
    return;
  }
  // A population has its own rule, and a replay is one trial.
  const { population, replays } = traitsOf(scheduler);
  if (hasOverallLimit(budget) || population || replays || (parameters.length === 0 && !trainable.style)) return;
  const isGrid = search.algorithm === 'grid' || (search.algorithm === 'auto' && size < Infinity && !trainable.style);
  if (!isGrid)
    findings.refuse(
      'budget.trials',
      'is required (or budget.totalIterations, gpuHours or duration), since only a grid ends by itself',
    );
  else if (size > LIMITS.trials) {
    const limit = LIMITS.trials.toLocaleString('en-US');
    findings.refuse('budget.trials', `is required, since the grid has ${points} points, over the limit of ${limit}`);
  }
}
