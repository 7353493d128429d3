import { type SchedulerKind, schedulerKind, schedulerSchema } from '../scheduler.ts';
import type { Spec } from '../spec.ts';
import { type Findings, type Rule, show } from './findings.ts';
import { noSuchParameter } from './parameters.ts';

export const SCHEDULER_KINDS = Object.keys(schedulerSchema.shape) as SchedulerKind[];

export const checkScheduler: Rule = (spec, findings) => {
  const { scheduler, objectives, budget } = spec;
  if (!scheduler) return;
  findings.exactlyOne('scheduler', scheduler, SCHEDULER_KINDS);
  const kind = schedulerKind(scheduler);
  if (kind === undefined || kind === 'replay') return;
  if (objectives.length === 0) findings.refuse('objectives', `is required, since scheduler.${kind} ranks trials`);
  if (kind === 'pbt' || kind === 'pb2') return checkPopulation(spec, kind, findings);

  const first = scheduler[kind]?.minIterations ?? 1;
  if (budget.iterations === undefined) {
    if (kind !== 'median') findings.refuse('budget.iterations', `is required, since it is the last rung of ${kind}`);
  } else if (first >= budget.iterations) {
    const problem = `is not below budget.iterations (${budget.iterations}), so no trial is stopped early`;
    findings.warn('SchedulerIdle', `scheduler.${kind}.minIterations`, problem);
  }
};

function checkPopulation({ scheduler, budget, parameters }: Spec, kind: 'pbt' | 'pb2', findings: Findings): void {
  const options = scheduler?.[kind];
  if (!options) return;
  const field = `scheduler.${kind}`;
  if (budget.trials === undefined)
    findings.refuse('budget.trials', `is required, since it is the population of ${kind}`);
  if (Math.max(options.interval, options.burnIn) >= (budget.iterations ?? Infinity)) {
    const problem = `the first exploit would not come before budget.iterations (${budget.iterations})`;
    findings.warn('SchedulerIdle', field, problem);
  }

  if (options.mutate?.length === 0) findings.refuse(`${field}.mutate`, 'must name at least one parameter');
  if (options.mutate === undefined && !parameters.some((parameter) => parameter.float)) {
    findings.refuse(`${field}.mutate`, 'is required, since it defaults to the float parameters and there are none');
  }
  const byName = new Map(parameters.map((parameter) => [parameter.name, parameter]));
  for (const [index, name] of (options.mutate ?? []).entries()) {
    const parameter = byName.get(name);
    const item = `${field}.mutate[${index}]`;
    if (!parameter) findings.refuse(item, noSuchParameter(name, byName.keys()));
    else if (parameter.derived)
      findings.refuse(item, `${show(name)} is derived; mutate ${show(parameter.derived.from)}`);
    else if (options.mutate?.indexOf(name) !== index) findings.refuse(item, `${show(name)} is listed twice`);
  }
}
