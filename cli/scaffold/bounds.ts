import type { SpecInput } from '../../operator/api/spec.ts';
import type { Bounds } from './script.ts';

export type Range = Omit<NonNullable<SpecInput['parameters']>[number], 'name'>;

/** The part of a range that the script accepts. Undefined if that leaves nothing to search. */
export function within(range: Range | undefined, bounds: Bounds = {}): Range | undefined {
  const { min: least = -Infinity, max: most = Infinity, isMinOpen, isMaxOpen } = bounds;
  const isLow = (value: number): boolean => value < least || (value === least && Boolean(isMinOpen));
  const isHigh = (value: number): boolean => value > most || (value === most && Boolean(isMaxOpen));
  if (range?.choice) {
    const choice = range.choice.filter((it) => typeof it !== 'number' || !(isLow(it) || isHigh(it)));
    return choice.length > 1 ? { choice } : undefined;
  }
  const given = range?.float ?? range?.int;
  if (!given) return range;
  const margin = range?.int ? 1 : (Math.min(most, given.max) - Math.max(least, given.min)) / 1000;
  const inside = (edge: number, by: number): number => Number((edge + by).toPrecision(12));
  const min = isLow(given.min) ? inside(least, isMinOpen ? margin : 0) : given.min;
  const max = isHigh(given.max) ? inside(most, isMaxOpen ? -margin : 0) : given.max;
  return min < max ? { [range?.int ? 'int' : 'float']: { ...given, min, max } } : undefined;
}
