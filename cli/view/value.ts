import type { Json } from '../../operator/api/parameter.ts';
import { displayText } from '../../operator/api/typed-float.ts';

/** Shared with the report's page, so it uses nothing of Node. */
export function valueText(value: Json | undefined): string {
  if (value === undefined) return '';
  if (typeof value === 'number') return String(Number.isInteger(value) ? value : Number(value.toPrecision(5)));
  return typeof value === 'string' ? value : displayText(value);
}
