import { valueCount } from '../../operator/api/rules/domain.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from '../conversion/findings.ts';
import type { KatibParameter } from './schema.ts';

type Parameter = NonNullable<SpecInput['parameters']>[number];

/** Katib's algorithms come from several libraries, which treat a range differently. */
const IGNORE_STEP = ['bayesianoptimization', 'hyperband'];
const IGNORE_DISTRIBUTION = ['bayesianoptimization', 'hyperband', 'cmaes', 'sobol'];
const ROUND_TO_MULTIPLES = ['random', 'tpe'];

export function convertParameter(
  parameter: KatibParameter,
  index: number,
  algorithm: string,
  findings: Findings,
): Parameter {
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
  // Katib's bayesianoptimization searches every double on a log scale, whatever the file says.
  const alwaysLog = algorithm === 'bayesianoptimization' && !whole && min > 0;
  const isLog = alwaysLog || space.distribution === 'logUniform';
  const isNormal = space.distribution === 'normal';
  if (IGNORE_DISTRIBUTION.includes(algorithm) && (isNormal || (isLog && !alwaysLog))) {
    findings.noteDifference(`${field}.distribution`, `Katib's ${algorithm} ignores it; here it applies`);
  }
  if (isNormal) {
    const rounded = (value: number): number => Number(value.toPrecision(12));
    findings.noteDifference(
      `${field}.distribution`,
      'min and max are 3 standard deviations from the mean, and are not bounds; here no value is beyond 4',
    );
    return { name, normal: { mean: rounded((min + max) / 2), stddev: rounded((max - min) / 6), step } };
  }
  const range = { min, max, step, scale: isLog ? ('log' as const) : undefined };
  const difference = step && !(whole && step === 1) && stepDifference({ min, max, step }, isLog, algorithm);
  if (difference) findings.noteDifference(`${field}.step`, difference);
  return whole ? { name, int: range } : { name, float: range };
}

function stepDifference(range: { min: number; max: number; step: number }, isLog: boolean, algorithm: string) {
  const { min, max, step } = range;
  if (IGNORE_STEP.includes(algorithm) || (isLog && algorithm === 'multivariate-tpe'))
    return `Katib's ${algorithm} ignores it; here it applies`;
  if (ROUND_TO_MULTIPLES.includes(algorithm) && Math.abs(min / step - Math.round(min / step)) > 1e-9)
    return `Katib's ${algorithm} rounds to multiples of ${step}; here the steps start at ${min}`;
  if (algorithm !== 'grid') return undefined;
  // Katib's grid has no tolerance, so it loses a last value that rounding puts just over max.
  const last = Math.ceil((max + step - min) / step) - 1;
  const count = min + last * (min + step - min) > max ? last : last + 1;
  const isLost = count < valueCount({ name: '', float: { ...range, scale: 'linear' } });
  return isLost ? `Katib's grid leaves out ${max}, because of a rounding error; here it is tried` : undefined;
}

/** A search does better with numbers than with strings, but the script must still get the same text. */
function asNumbers(list: string[]): number[] | undefined {
  const numbers = list.map(Number);
  const sameText = numbers.every((number, index) => Number.isFinite(number) && String(number) === list[index]);
  // Beside a fraction, 1 would be written as 1.0.
  const mixed = numbers.some(Number.isInteger) && !numbers.every(Number.isInteger);
  return sameText && !mixed ? numbers : undefined;
}
