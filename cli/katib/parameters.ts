import type { SpecInput } from '../../operator/api/spec.ts';
import type { Ledger } from './ledger.ts';
import type { KatibParameter } from './schema.ts';

type Parameter = NonNullable<SpecInput['parameters']>[number];

export function convertParameter(parameter: KatibParameter, index: number, ledger: Ledger): Parameter {
  const { name, parameterType, feasibleSpace: space } = parameter;
  const field = `spec.parameters[${index}].feasibleSpace`;
  if (parameterType === 'discrete' || parameterType === 'categorical') {
    if (!space.list?.length) ledger.refuse(`${field}.list`, 'is required');
    return { name, choice: asNumbers(space.list ?? []) ?? space.list };
  }

  const whole = parameterType === 'int';
  const min = ledger.number(`${field}.min`, space.min, whole);
  const max = ledger.number(`${field}.max`, space.max, whole);
  const step = space.step ? ledger.number(`${field}.step`, space.step, whole) : undefined;
  if (space.distribution === 'logNormal' || (space.distribution === 'normal' && whole)) {
    ledger.refuse(
      `${field}.distribution`,
      `there is no ${space.distribution} ${parameterType}; use uniform or logUniform`,
    );
  }
  if (space.distribution === 'normal') {
    const tidy = (value: number): number => Number(value.toPrecision(12));
    ledger.differs(
      `${field}.distribution`,
      'min and max stand 3 standard deviations from the mean, and are not bounds',
    );
    return { name, normal: { mean: tidy((min + max) / 2), stddev: tidy((max - min) / 6), step } };
  }
  const range = { min, max, step, scale: space.distribution === 'logUniform' ? ('log' as const) : undefined };
  return whole ? { name, int: range } : { name, float: range };
}

/** Numbers search better than strings, but only those that reach the script as the same text will do. */
function asNumbers(list: string[]): number[] | undefined {
  const numbers = list.map(Number);
  const sameText = numbers.every((number, index) => Number.isFinite(number) && String(number) === list[index]);
  // Beside a fraction, 1 would be written as 1.0.
  const mixed = numbers.some(Number.isInteger) && !numbers.every(Number.isInteger);
  return sameText && !mixed ? numbers : undefined;
}
