import type { Json, Parameter } from './parameter.ts';
import { isTypedFloat } from './typed-float.ts';

/**
 * Whether a plain whole number among these choices is a float. It is beside a fraction, since kubectl has turned any
 * `1.0` into `1`. A list that marks a finite float as such is taken at its word.
 */
export function makesWholeNumbersFloats(choices: Json[]): boolean {
  const isExplicit = choices.some((value) => isTypedFloat(value) && typeof value.$float === 'number');
  return !isExplicit && choices.some((value) => typeof value === 'number' && !Number.isInteger(value));
}

function isFloat({ choice, derived, int }: Parameter, all: Parameter[]): boolean {
  if (choice) return makesWholeNumbersFloats(choice);
  if (!derived) return int === undefined;
  const base = all.find((other) => other.name === derived.from);
  if (!Number.isInteger(derived.multiply) || base?.choice?.some(isTypedFloat)) return true;
  return base !== undefined && isFloat(base, all);
}

/** The names of the parameters whose plain numbers reach the trainable as floats, even when whole. */
export function floatParameters(parameters: Parameter[]): string[] {
  return parameters.filter((parameter) => isFloat(parameter, parameters)).map(({ name }) => name);
}
