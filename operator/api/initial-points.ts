import type { Json, Parameter, Values } from './parameter.ts';
import { valueKey } from './rules/domain.ts';
import type { Spec } from './spec.ts';

/** kubectl drops `default: null`. So beside other defaults, a choice that has null and no default takes null. */
export function takesNull(parameter: Parameter, parameters: Parameter[]): boolean {
  const hasNull = parameter.default === undefined && !!parameter.choice?.includes(null);
  return hasNull && parameters.some((one) => one.default !== undefined);
}

const withNulls = (parameters: Parameter[]): Parameter[] =>
  parameters.map((one) => (takesNull(one, parameters) ? { ...one, default: null } : one));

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
  const given = withNulls(parameters).filter((one) => one.default !== undefined);
  return Object.fromEntries(given.map((one) => [one.name, one.default as Json]));
}

/** The parameters that the first trial may need a value for, with their defaults. */
export function neededByDefaults(parameters: Parameter[]): Parameter[] {
  const all = withNulls(parameters);
  return all.filter((one) => !one.derived && isActive(one, all) !== false);
}

/** Whether the defaults are a whole configuration, so that the first trial is the one in use today. */
export function hasBaseline(parameters: Parameter[]): boolean {
  const needed = neededByDefaults(parameters);
  return needed.length > 0 && needed.every((one) => one.default !== undefined);
}

/** The defaults of the active parameters. Undefined if there are none. */
export function defaultsPoint(parameters: Parameter[]): Values | undefined {
  const active = neededByDefaults(parameters).filter((one) => one.default !== undefined);
  return active.length > 0 ? defaultValues(active) : undefined;
}

/** What the first trials are given: the defaults, and then `search.initial`. */
export function initialPoints({ parameters, search: { initial = [] } }: Pick<Spec, 'parameters' | 'search'>): Values[] {
  const defaults = defaultsPoint(parameters);
  if (!defaults) return initial;
  return [defaults, ...initial.filter((point) => valueKey(point) !== valueKey(defaults))];
}
