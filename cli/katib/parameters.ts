import type { SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from './findings.ts';
import type { KatibParameter } from './schema.ts';

type Parameter = NonNullable<SpecInput['parameters']>[number];

export function convertParameter(parameter: KatibParameter, index: number, findings: Findings): Parameter {
  const { name, parameterType, feasibleSpace: space } = parameter;
  const field = `spec.parameters[${index}].feasibleSpace`;
  if (parameterType === 'discrete' || parameterType === 'categorical') {
    if (!space.list?.length) findings.refuse(`${field}.list`, 'is required');
    return { name, choice: asNumbers(space.list ?? []) ?? space.list };
  }

  const whole = parameterType === 'int';
  const min = findings.number(`${field}.min`, space.min, whole);
  const max = findings.number(`${field}.max`, space.max, whole);
  const step = space.step ? findings.number(`${field}.step`, space.step, whole) : undefined;
  if (space.distribution === 'logNormal' || (space.distribution === 'normal' && whole)) {
    findings.refuse(
      `${field}.distribution`,
      `there is no ${space.distribution} ${parameterType}; use uniform or logUniform`,
    );
  }
  if (space.distribution === 'normal') {
    const rounded = (value: number): number => Number(value.toPrecision(12));
    findings.noteDifference(
      `${field}.distribution`,
      'min and max are 3 standard deviations from the mean, and are not bounds',
    );
    return { name, normal: { mean: rounded((min + max) / 2), stddev: rounded((max - min) / 6), step } };
  }
  const range = { min, max, step, scale: space.distribution === 'logUniform' ? ('log' as const) : undefined };
  return whole ? { name, int: range } : { name, float: range };
}

/** A search does better with numbers than with strings, but the script must still get the same text. */
function asNumbers(list: string[]): number[] | undefined {
  const numbers = list.map(Number);
  const sameText = numbers.every((number, index) => Number.isFinite(number) && String(number) === list[index]);
  // Beside a fraction, 1 would be written as 1.0.
  const mixed = numbers.some(Number.isInteger) && !numbers.every(Number.isInteger);
  return sameText && !mixed ? numbers : undefined;
}
