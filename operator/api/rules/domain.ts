import type { Json, Parameter } from '../parameter.ts';
import { fileText, numberIn } from '../typed-float.ts';
import { show } from './findings.ts';

/** Allows for the rounding of decimal steps, in units of one step. */
const TOLERANCE = 1e-9;

/** A text that is the same for equal values, whatever the order of their keys. */
export function valueKey(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(valueKey)}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${valueKey(member)}`);
  return `{${members.sort()}}`;
}

const untypedKey = (value: Json): string => valueKey(value).replace(/\{"\$float":([^{}]*)\}/g, '$1');

const keySets = new WeakMap<Json[], Set<string>>();

/** Cached for each list, since many conditions and initial points may ask about the same long one. */
export function keysOf(values: Json[]): Set<string> {
  const keys = keySets.get(values) ?? new Set(values.map(valueKey));
  keySets.set(values, keys);
  return keys;
}

/** How many values a parameter can take on its own. A derived one follows its source, so it counts as one. */
export function valueCount({ float, int, choice, derived }: Parameter): number {
  if (choice) return keysOf(choice).size;
  if (derived) return 1;
  const range = float ?? int;
  if (!range) return Infinity;
  if (range.min === range.max) return 1;
  const step = range.step ?? (int ? 1 : undefined);
  return step === undefined ? Infinity : Math.floor((range.max - range.min) / step + TOLERANCE) + 1;
}

export function isNumeric({ choice }: Parameter): boolean {
  return choice?.every((value) => Number.isFinite(numberIn(value))) ?? true;
}

/** Why the parameter cannot take the value, or undefined when it can. */
export function whyNotIn(parameter: Parameter, value: Json): string | undefined {
  const { name, float, int, choice } = parameter;
  if (choice) {
    if (keysOf(choice).has(valueKey(value))) return undefined;
    const meant = choice.find((one) => untypedKey(one) === untypedKey(value));
    const hint = meant === undefined ? '' : `; write it as the choice is written, ${fileText(meant)}`;
    return `${show(value)} is not among the choices of ${show(name)}${hint}`;
  }
  if (typeof value !== 'number') return `${show(name)} takes a number, not ${show(value)}`;
  const range = float ?? int;
  if (!range) return undefined;
  if (int && !Number.isInteger(value)) return `${show(name)} takes a whole number, not ${value}`;
  if (value < range.min || value > range.max) {
    return `${value} is outside the range of ${show(name)}, ${range.min} to ${range.max}`;
  }
  if (range.step === undefined) return undefined;
  const steps = (value - range.min) / range.step;
  const rounding = (4 * Number.EPSILON * Math.max(Math.abs(value), Math.abs(range.min))) / range.step;
  if (Math.abs(steps - Math.round(steps)) <= TOLERANCE + rounding) return undefined;
  return `${value} is not on the steps of ${show(name)}, which count from ${range.min} by ${range.step}`;
}

/** The number of configurations in a valid space; Infinity when a parameter is continuous. */
export function spaceSize(parameters: Parameter[]): number {
  const children = Map.groupBy(parameters, (parameter) => parameter.when?.parameter ?? parameter.derived?.from);
  const product = (factors: number[]): number => factors.reduce((all, factor) => all * factor, 1);

  function sizeWithChildren(parameter: Parameter): number {
    const count = valueCount(parameter);
    const ownValues = new Map<string, number>();
    const always: number[] = [];
    for (const child of children.get(parameter.name) ?? []) {
      const size = sizeWithChildren(child);
      if (!child.when) always.push(size);
      for (const key of new Set(child.when?.in.map(valueKey))) ownValues.set(key, (ownValues.get(key) ?? 1) * size);
    }
    const withChildren = [...ownValues.values()].reduce((sum, size) => sum + size, 0);
    return (count - ownValues.size + withChildren) * product(always);
  }

  return product((children.get(undefined) ?? []).map(sizeWithChildren));
}
