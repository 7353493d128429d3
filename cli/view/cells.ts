import { stripVTControlCharacters } from 'node:util';
import { valueText } from '../../analysis/text.ts';
import type { Values } from '../../operator/api/parameter.ts';

/** What a trainable wrote must not control the terminal. Line feeds and tabs stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, ' ');
}

export function clip(text: string, width: number): string {
  const line = printable(text).replace(/\s+/g, ' ');
  return line.length > width ? `${line.slice(0, Math.max(0, width - 1))}…` : line;
}

export function parametersText(values: Values): string {
  return Object.entries(values)
    .map(([name, value]) => `${name}=${clip(valueText(value), 40)}`)
    .join(' ');
}
