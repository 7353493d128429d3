import { SCHEDULER_KINDS, schedulerKind, traitsOf } from '../scheduler.ts';
import type { Spec } from '../spec.ts';
import { type Findings, type Rule, show } from './findings.ts';
import { noSuchParameter } from './parameters.ts';

export const checkScheduler: Rule = (spec, findings) => {
  const { scheduler, objectives, budget } = spec;
  if (!scheduler) return;
  findings.exactlyOne('scheduler', scheduler, SCHEDULER_KINDS);
  const kind = schedulerKind(scheduler);
  const field = `scheduler.${kind}`;
  const { ranksTrials, population, needsIterations, firstDecision, leastIterations = 0, mutate } = traitsOf(scheduler);
  if (ranksTrials && objectives.length === 0) findings.refuse('objectives', `is required, since ${field} ranks trials`);
  if (population && budget.trials === undefined)
    findings.refuse('budget.trials', `is required, since it is the population of ${kind}`);
  // An Optuna objective ends by itself.
  if (needsIterations && budget.iterations === undefined && !spec.trainable.style)
    findings.refuse('budget.iterations', `is required, since it is the last rung of ${kind}`);
  if (firstDecision && firstDecision.iteration >= (budget.iterations ?? Infinity)) {
    const limit = `budget.iterations (${budget.iterations})`;
    const problem = population
      ? `the first exploit would not come before ${limit}`
      : `is not below ${limit}, so no trial is stopped early`;
    findings.warn('SchedulerIdle', firstDecision.field ? `${field}.${firstDecision.field}` : field, problem);
  } else if (leastIterations > (budget.iterations ?? Infinity)) {
    const problem = `needs a budget.iterations of at least ${leastIterations}, so with ${budget.iterations} no trial is stopped early`;
    findings.warn('SchedulerIdle', field, problem);
  }
  if (population && !spec.trainable.style) checkMutate(spec, field, mutate, findings);
};

function checkMutate({ parameters }: Spec, field: string, mutate: string[] | undefined, findings: Findings): void {
  if (mutate?.length === 0) findings.refuse(`${field}.mutate`, 'must name at least one parameter');
  if (mutate === undefined && !parameters.some((parameter) => parameter.float)) {
    findings.refuse(`${field}.mutate`, 'is required, since it defaults to the float parameters and there are none');
  }
  const byName = new Map(parameters.map((parameter) => [parameter.name, parameter]));
  for (const [index, name] of (mutate ?? []).entries()) {
    const parameter = byName.get(name);
    const item = `${field}.mutate[${index}]`;
    if (!parameter) findings.refuse(item, noSuchParameter(name, byName.keys()));
    else if (parameter.derived)
      findings.refuse(item, `${show(name)} is derived; mutate ${show(parameter.derived.from)}`);
    else if (mutate?.indexOf(name) !== index) findings.refuse(item, `${show(name)} is listed twice`);
  }
}
