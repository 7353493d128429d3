import type { Json, Parameter } from '../../api/parameter.ts';
import { numberIn } from '../../api/typed-float.ts';
import { normalCdf, normalQuantile } from '../numerics/normal.ts';
import { clamp } from '../numerics/statistics.ts';

/**
 * One parameter's values, mapped to positions from 0 to 1, so that a uniform position is a draw from its distribution.
 * Algorithms see only positions, and know nothing of scales, steps and lists.
 */
export interface Axis {
  /** Whether nearby positions hold similar values. False for a choice that is not all numbers. */
  ordered: boolean;
  /** Present when the values can be counted. */
  levels?: Levels;
  valueAt(position: number): Json;
  /** NaN for a value that lies outside the parameter's range or list. */
  positionOf(value: Json): number;
  /** For such a value: a position below 0 or above 1, or between those of its neighbours in a list of numbers. */
  positionOutside(value: Json): number;
  /** The one position that stands for all those with the same value. */
  snap(position: number): number;
}

/** Countable values, in the order in which a grid visits them. */
export interface Levels {
  count: number;
  at(index: number): Json;
  /** -1 for a value that is not exactly one of them. */
  indexOf(value: Json): number;
}

type Range = NonNullable<Parameter['float']>;

/** A normal parameter stays within four standard deviations, so that the ends of its axis are finite. */
const NORMAL_TAIL = 3.2e-5;

/** Equal for equal values. The API server sorts an object's keys, so their order must not count. */
export function keyOf(value: Json): string {
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(keyOf).join()}]`;
  const entries = Object.keys(value).sort();
  return `{${entries.map((key) => `${JSON.stringify(key)}:${keyOf(value[key] as Json)}`).join()}}`;
}

export function isSame(a: Json | undefined, b: Json | undefined): boolean {
  return a === b || (typeof a === 'object' && typeof b === 'object' && keyOf(a) === keyOf(b));
}

function decimalsOf(value: number): number {
  const [digits = '', exponent] = value.toExponential().split('e');
  return Math.max(0, (digits.split('.')[1]?.length ?? 0) - Number(exponent));
}

/** Counts steps as a person would write them: 0.3, not 0.30000000000000004. */
function stepper(origin: number, step: number): (index: number) => number {
  const decimals = Math.max(decimalsOf(origin), decimalsOf(step));
  if (decimals === 0 || decimals > 100) return (index) => origin + index * step;
  return (index) => Number((origin + index * step).toFixed(decimals)) || 0;
}

function scaleOf(low: number, high: number, scale: Range['scale']): Record<'to' | 'from', (x: number) => number> {
  if (scale === 'linear') {
    // Halved, so that the widest range of floats does not overflow.
    return { to: (value) => (value / 2 - low / 2) / (high / 2 - low / 2), from: (at) => low * (1 - at) + high * at };
  }
  const start = Math.log(low);
  const width = Math.log(high) - start;
  return { to: (value) => (Math.log(value) - start) / width, from: (at) => Math.exp(start + width * at) };
}

function within(value: Json, min: number, max: number): value is number {
  return typeof value === 'number' && value >= min && value <= max;
}

/** Anything further away than this many widths of the range is simply far. */
const FAR = 10;
const outside = (position: number): number => clamp(position, -FAR, 1 + FAR) || -FAR;

function continuousAxis({ min, max, scale }: Range): Axis {
  const { to, from } = scaleOf(min, max, scale);
  return {
    ordered: true,
    valueAt: (position) => (position <= 0 ? min : position >= 1 ? max : clamp(from(position), min, max)),
    positionOf: (value) => (within(value, min, max) ? clamp(to(value) || 0, 0, 1) : Number.NaN),
    positionOutside: (value) => outside(to(Number(value))),
    snap: (position) => clamp(position, 0, 1),
  };
}

function steppedAxis({ min, max, scale }: Range, step: number): Axis {
  const at = stepper(min, step);
  const nearest = Math.round((max - min) / step);
  const last = at(nearest) > max ? nearest - 1 : nearest;
  // Half a step beyond each end gives the end values as large a share as the others.
  const low = scale === 'log' ? Math.max(min - step / 2, min / 2) : min - step / 2;
  const { to, from } = scaleOf(low, at(last) + step / 2, scale);
  const indexNear = (value: number): number => clamp(Math.round((value - min) / step), 0, last);
  const centre = (value: number): number => to(min + indexNear(value) * step) || 0;
  return {
    ordered: true,
    levels: {
      count: last + 1,
      at,
      indexOf: (value) => (typeof value === 'number' && at(indexNear(value)) === value ? indexNear(value) : -1),
    },
    valueAt: (position) => clamp(at(indexNear(from(position))), min, max),
    positionOf: (value) => (within(value, min, max) ? centre(value) : Number.NaN),
    positionOutside: (value) => outside(to(Number(value))),
    snap: (position) => centre(from(position)),
  };
}

function normalAxis({ mean, stddev, step }: NonNullable<Parameter['normal']>): Axis {
  const multiple = stepper(0, step ?? 1);
  const valueAt = (position: number): number => {
    const value = mean + stddev * normalQuantile(clamp(position, NORMAL_TAIL, 1 - NORMAL_TAIL));
    return step === undefined ? value : multiple(Math.round(value / step)) || 0;
  };
  const positionOf = (value: Json): number =>
    typeof value === 'number' ? normalCdf((value - mean) / stddev) : Number.NaN;
  return {
    ordered: true,
    valueAt,
    positionOf,
    positionOutside: () => -FAR,
    snap: (position) => (step === undefined ? clamp(position, 0, 1) : positionOf(valueAt(position))),
  };
}

function choiceAxis(choices: Json[]): Axis {
  const listed = [...new Map(choices.map((choice) => [keyOf(choice), choice])).values()];
  const numberOf = (choice: Json): number => numberIn(choice) ?? Number.NaN;
  const ordered = listed.every((choice) => !Number.isNaN(numberOf(choice)));
  const inAxisOrder = ordered ? listed.toSorted((a, b) => numberOf(a) - numberOf(b)) : listed;
  const finder = (values: Json[]): ((value: Json) => number | undefined) => {
    const indexes = new Map(values.map((value, index) => [keyOf(value), index]));
    // A long history asks this for every trial, and most values can be found without building a key.
    const direct = new Map(values.map((value, index) => [value, index]));
    return (value) => direct.get(value) ?? indexes.get(keyOf(value));
  };
  const [findListed, findInAxisOrder] = [finder(listed), finder(inAxisOrder)];
  const count = listed.length;
  const cell = (position: number): number => clamp(Math.floor(position * count), 0, count - 1);
  return {
    ordered,
    levels: { count, at: (index) => listed[index] as Json, indexOf: (value) => findListed(value) ?? -1 },
    valueAt: (position) => inAxisOrder[cell(position)] as Json,
    positionOf: (value) => ((findInAxisOrder(value) ?? Number.NaN) + 0.5) / count,
    positionOutside(value) {
      if (!ordered || Number.isNaN(numberOf(value))) return -1;
      const below = inAxisOrder.filter((choice) => numberOf(choice) < numberOf(value)).length;
      return (below + (below === 0 ? -0.5 : below === count ? 0.5 : 0)) / count;
    },
    snap: (position) => (cell(position) + 0.5) / count,
  };
}

/** A derived parameter has none. */
export function axisOf({ float, int, normal, choice }: Parameter): Axis | undefined {
  if (choice) return choiceAxis(choice);
  if (normal) return normalAxis(normal);
  const range = float ?? int;
  if (!range) return undefined;
  if (range.min === range.max) return choiceAxis([range.min]);
  const step = range.step ?? (int ? 1 : undefined);
  return step === undefined ? continuousAxis(range) : steppedAxis(range, step);
}
