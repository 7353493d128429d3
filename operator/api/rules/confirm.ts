import { hasBaseline } from '../initial-points.ts';
import { traitsOf } from '../scheduler.ts';
import type { Rule } from './findings.ts';

export const NOT_WITH_POPULATION = 'cannot be used with a population, whose winner is a model and not a configuration';

export const checkConfirm: Rule = ({ confirm, scheduler, objectives, parameters, budget }, findings) => {
  if (!confirm) return;
  const { population, replays } = traitsOf(scheduler);
  if (population) findings.refuse('confirm', NOT_WITH_POPULATION);
  if (replays) findings.refuse('confirm', 'cannot be used with a replay, which has only one schedule');
  if (objectives.length === 0) findings.refuse('objectives', 'is required, since confirm compares trials');
  const { totalIterations = Infinity, iterations = 1 } = budget;
  const needed = (confirm.top + Number(hasBaseline(parameters))) * (confirm.seeds + 1) * iterations;
  if (totalIterations < needed)
    findings.refuse(
      'budget.totalIterations',
      `is below the ${needed} that it takes to finish and confirm the best trials`,
    );
};
