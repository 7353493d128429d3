import { stringify } from 'csv-stringify/sync';
import { displayText, isTypedFloat } from '../../operator/api/typed-float.ts';

/** A spreadsheet runs a text cell that starts with one of these, also behind blanks, unless a quote comes first. */
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

function cell(value: unknown): string {
  if (value === undefined) return '';
  if (typeof value === 'string') return FORMULA.test(value) ? `'${value}` : value;
  if (isTypedFloat(value)) return displayText(value);
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
}

export function csvLine(values: unknown[]): string {
  // Where the list separator is a semicolon or a tab, an unquoted one would start a new cell.
  return stringify([values.map(cell)], { quoted_match: /[;\t\r\n]/ });
}
