import type { Json, Parameter, Values } from '../api/parameter.ts';
import { clamp } from './numerics/statistics.ts';
import { pick, type Random } from './random-source.ts';
import { type Axis, axisOf, type Levels } from './space/axis.ts';
import { dropRoundingError, resolve, valueIn } from './space/resolve.ts';

export interface PerturbRequest {
  parameters: Parameter[];
  /** The donor's. Those that are not in `mutate` are inherited. */
  values: Values;
  mutate: string[];
  /** The chance that a parameter is sampled again instead of being multiplied. */
  resample: number;
  factors: number[];
  random: Random;
}

/** No factor moves 0, so it moves as a value of this share of its range would. */
const SHARE_AT_ZERO = 0.25;

function neighbour(axis: Axis, value: Json, factor: number): Json {
  return axis.valueAt(axis.positionOf(value) + Math.sign(factor - 1) / (axis.levels as Levels).count);
}

function multiplied({ float, int, normal }: Parameter, axis: Axis, value: number, factor: number): Json {
  const range = float ?? int;
  const width = range ? range.max - range.min : (normal?.stddev ?? 0);
  let target = dropRoundingError(value === 0 ? (factor - 1) * SHARE_AT_ZERO * width : value * factor);
  // Rounding would undo a change of less than half a step, and the integer 1 could never grow.
  const step = (range ?? normal)?.step ?? (int ? 1 : undefined);
  if (step !== undefined && Math.abs(target - value) < step) target = value + Math.sign(target - value) * step;
  if (range) target = clamp(target, range.min, range.max);
  return step === undefined ? target : axis.valueAt(axis.positionOf(target));
}

/** The explore step of population based training (Jaderberg et al. 2017). */
export function perturb({ parameters, values, mutate, resample, factors, random }: PerturbRequest): Values {
  return resolve(parameters, (parameter) => {
    const value = valueIn(values, parameter.name);
    if (value !== undefined && !mutate.includes(parameter.name)) return value;
    const axis = axisOf(parameter) as Axis;
    if (value === undefined || Number.isNaN(axis.positionOf(value)) || random.uniform() < resample) {
      return axis.valueAt(random.uniform());
    }
    // Only resampling changes a choice that has no order.
    if (!axis.ordered) return value;
    const factor = pick(factors, random);
    if (parameter.choice || typeof value !== 'number') return neighbour(axis, value, factor);
    return multiplied(parameter, axis, value, factor);
  });
}
