import type { Parameter, Values } from './parameter.ts';
import { valueKey } from './rules/domain.ts';
import type { Spec } from './spec.ts';

/** The trial that runs the defaults. */
export const DEFAULTS_TRIAL = 0;

/** Whether the parameter is active under the defaults. Undefined if that depends on a parameter that has none. */
function isActive({ when }: Parameter, parameters: Parameter[]): boolean | undefined {
  const parent = parameters.find(({ name }) => name === when?.parameter);
  if (!when || !parent) return true;
  if (isActive(parent, parameters) === false) return false;
  const value = parent.default;
  return value === undefined ? undefined : when.in.some((one) => valueKey(one) === valueKey(value));
}

/** By name. It has those of inactive parameters too. */
export function defaultValues(parameters: Parameter[]): Values {
  return Object.fromEntries(parameters.flatMap((one) => (one.default === undefined ? [] : [[one.name, one.default]])));
}

/** Whether the defaults are a whole configuration, so that the first trial is the one in use today. */
export function hasBaseline(parameters: Parameter[]): boolean {
  const needed = parameters.filter((one) => !one.derived && isActive(one, parameters) !== false);
  return needed.length > 0 && needed.every((one) => one.default !== undefined);
}

/** What the first trials are given: the defaults, and then `search.initial`. */
export function initialPoints({ parameters, search: { initial = [] } }: Pick<Spec, 'parameters' | 'search'>): Values[] {
  const active = parameters.filter((one) => one.default !== undefined && isActive(one, parameters) !== false);
  if (active.length === 0) return initial;
  const defaults = defaultValues(active);
  return [defaults, ...initial.filter((point) => valueKey(point) !== valueKey(defaults))];
}
