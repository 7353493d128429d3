import { neededByDefaults, takesNull } from '../initial-points.ts';
import type { Parameter, Values } from '../parameter.ts';
import type { Spec } from '../spec.ts';
import { keysOf, valueCount, valueKey, whyNotIn } from './domain.ts';
import { type Findings, fieldPath, type Rule, show } from './findings.ts';
import { noSuchParameter } from './parameters.ts';

const NEED_OBJECTIVE = ['tpe', 'gp', 'cmaes'];

export const checkSearch: Rule = ({ search, parameters, objectives }, findings) => {
  if (search.algorithm === 'grid') {
    parameters.forEach((parameter, index) => {
      if (valueCount(parameter) < Infinity) return;
      const solution = parameter.float ? 'give it a step' : 'use a choice, an int, or a float with a step';
      findings.refuse(
        `parameters[${index}]`,
        `${show(parameter.name)} is continuous, but the search is a grid; ${solution}`,
      );
    });
  }
  if (objectives.length === 0 && NEED_OBJECTIVE.includes(search.algorithm)) {
    findings.refuse('objectives', `is required, since search.algorithm ${search.algorithm} learns from results`);
  } else if (objectives.length === 0 && search.warmStart?.length) {
    findings.refuse('objectives', 'is required, since search.warmStart learns from results');
  }
  if (search.warmStart?.length && search.algorithm !== 'auto' && !NEED_OBJECTIVE.includes(search.algorithm)) {
    findings.warn('WarmStartUnused', 'search.warmStart', `has no effect, since ${search.algorithm} does not learn`);
  }

  checkDefaults(parameters, findings);
};

export function checkInitialPoints(
  { search, parameters, trainable }: Spec,
  accepted: number,
  findings: Findings,
): void {
  const byName = new Map(parameters.map((parameter) => [parameter.name, parameter]));
  for (const [index, point] of (search.initial ?? []).entries()) {
    if (index < accepted) continue;
    // Only an Optuna objective itself knows its other parameters.
    const known = Object.entries(point).filter(([name]) => !trainable.style || byName.has(name));
    checkInitial(Object.fromEntries(known), index, byName, findings);
  }
}

function checkDefaults(parameters: Parameter[], findings: Findings): void {
  if (parameters.every((one) => one.default === undefined)) return;
  const warn = (index: number, text: string): void =>
    findings.warn('DefaultMissing', `parameters[${index}].default`, text);
  for (const [index, parameter] of parameters.entries())
    if (takesNull(parameter, parameters)) warn(index, 'is taken to be null, since kubectl drops `default: null`');
  const lacking = neededByDefaults(parameters).find((one) => one.default === undefined);
  const problem = 'is missing, so the first trial draws a value, and no gain over the defaults is reported';
  if (lacking) warn(parameters.indexOf(lacking), problem);
}

function checkInitial(point: Values, index: number, byName: Map<string, Parameter>, findings: Findings): void {
  if (findings.isFull) return;
  for (const [name, value] of Object.entries(point)) {
    const parameter = byName.get(name);
    let problem: string | undefined;
    if (!parameter) problem = noSuchParameter(name, byName.keys());
    else if (parameter.derived) problem = `is derived; set ${show(parameter.derived.from)} instead`;
    else problem = whyNotIn(parameter, value) ?? whyInactive(parameter, point);
    if (!problem) continue;
    findings.refuse(fieldPath(['search', 'initial', index, name]), problem);
    break;
  }
}

function whyInactive({ when }: Parameter, point: Values): string | undefined {
  const value = when && Object.hasOwn(point, when.parameter) ? point[when.parameter] : undefined;
  if (!when || value === undefined || keysOf(when.in).has(valueKey(value))) return undefined;
  return `is inactive while ${show(when.parameter)} is ${show(value)}`;
}
