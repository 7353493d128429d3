// JSON cannot tell 4.0 from 4, and has no infinity. A choice says `{$float: 4.0}` or `{$float: inf}` for those, and
// stays in that form until the runner writes the config. The report's page uses this file too, so it imports only types.
import type { Json } from './parameter.ts';

const NOT_FINITE = new Map<unknown, number>([
  ['inf', Number.POSITIVE_INFINITY],
  ['-inf', Number.NEGATIVE_INFINITY],
  ['nan', Number.NaN],
]);

/** A map whose only key is `$float`, whether or not its value is valid. */
export function isTypedFloat(value: unknown): value is { $float: Json } {
  return typeof value === 'object' && value !== null && '$float' in value && Object.keys(value).length === 1;
}

/** The number that a plain number or a typed float stands for. */
export function numberIn(value: unknown): number | undefined {
  const given = isTypedFloat(value) ? (NOT_FINITE.get(value.$float) ?? value.$float) : value;
  return typeof given === 'number' ? given : undefined;
}

/** Compact JSON, with each typed float as Python prints it: `4.0`, `inf`. */
export function displayText(value: Json): string {
  if (isTypedFloat(value)) return floatText(value);
  if (Array.isArray(value)) return `[${value.map(displayText).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${displayText(item)}`);
  return `{${members.join(',')}}`;
}

/** The value as it is written in an experiment file. */
export function fileText(value: Json): string {
  if (isTypedFloat(value)) return `{$float: ${floatText(value)}}`;
  if (Array.isArray(value)) return `[${value.map(fileText).join(', ')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}: ${fileText(item)}`);
  return `{${members.join(', ')}}`;
}

const floatText = ({ $float }: { $float: Json }): string =>
  typeof $float === 'string' ? $float : JSON.stringify($float).replace(/^-?\d+$/, '$&.0');

/** Every typed float in a value, however deep. */
export function typedFloatsIn(value: Json): { $float: Json }[] {
  if (isTypedFloat(value)) return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(typedFloatsIn) : [];
}
