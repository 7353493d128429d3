import { OutcomeError, outcomeOf } from './outcomes.ts';

/**
 * A result whose nested names are joined with `/`. A non-finite number stays `{"$float": ...}`, as the results file has
 * it.
 */
export type Metrics = Record<string, unknown>;

const MAX_DEPTH = 32;
/** Flattening repeats a long prefix for every key under it, so a small result could grow without bound. */
const MAX_NAME_CHARACTERS = 4 * 1024 * 1024;
const NON_FINITE = new Map<unknown, number>([
  ['nan', Number.NaN],
  ['inf', Number.POSITIVE_INFINITY],
  ['-inf', Number.NEGATIVE_INFINITY],
]);

/** The number that a value stands for. A boolean is 0 or 1; strings, nulls and lists are not numbers. */
export function numberOf(value: unknown): number | undefined {
  if (typeof value === 'number') return value;
  if (typeof value === 'boolean') return Number(value);
  if (typeof value === 'object' && value !== null && '$float' in value) return NON_FINITE.get(value.$float);
  return undefined;
}

/** The form that JSON can hold. */
export function valueOfNumber(value: number): unknown {
  if (Number.isFinite(value)) return value;
  return { $float: Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf' };
}

function checkDepth(value: unknown, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_DEPTH)
    throw new OutcomeError(outcomeOf('InvalidResult', `A result is nested over ${MAX_DEPTH} levels deep.`));
  for (const inner of Object.values(value)) checkDepth(inner, depth + 1);
}

export function flatten(result: Record<string, unknown>): Metrics {
  checkDepth(result, 1);
  // With no prototype, a metric may be called `constructor` or `__proto__`.
  const flat: Metrics = Object.create(null);
  let characters = 0;
  const visit = (group: object, prefix: string): void => {
    for (const [key, value] of Object.entries(group)) {
      characters += prefix.length + key.length;
      if (characters > MAX_NAME_CHARACTERS) {
        throw new OutcomeError(
          outcomeOf('InvalidResult', 'The flattened names of a result add up to more than 4 MiB.'),
        );
      }
      const nested = typeof value === 'object' && value !== null && !Array.isArray(value);
      if (nested && numberOf(value) === undefined) visit(value, `${prefix}${key}/`);
      else flat[prefix + key] = typeof value === 'number' ? valueOfNumber(value) : value;
    }
  };
  visit(result, '');
  return flat;
}
