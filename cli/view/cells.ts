import { stripVTControlCharacters } from 'node:util';
import type { Values } from '../../operator/api/parameter.ts';
import type { TrialStatus } from '../../operator/api/trial.ts';
import { valueText } from './value.ts';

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

/** Why a trial was stopped early, such as its rank and the cut-off. A failure's message is too long for one line. */
export function stopMessage(status: TrialStatus | undefined): string | undefined {
  return status?.phase === 'Stopped' ? status.message : undefined;
}

export function durationText(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h${Math.floor((whole % 3600) / 60)}m`;
}
