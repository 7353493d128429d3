import { stripVTControlCharacters } from 'node:util';
import type { Values } from '../../operator/api/parameter.ts';
import { valueText } from './value.ts';

/** What a trainable wrote must not steer the terminal. Line feeds and tabs stay. */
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

export function durationText(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h${Math.floor((whole % 3600) / 60)}m`;
}
