import type { Reason } from '../../../../reasons/table.ts';
import type { Phase } from './context-words.ts';
import type { LineMetrics } from './metric-line.ts';

/** What the script printed, the lines of `metrics.file`, its rows if it is a CSV, or TensorBoard events. */
export type Source = 'output' | 'file' | 'csv' | 'events';

/** The ways to print the objective, from the least to the most certain to be a report. */
export const FORMS = ['summary', 'settings', 'bar', 'epochBar', 'remark', 'colon', 'epochColon', 'plain'] as const;
export type Form = (typeof FORMS)[number];

/** The metrics of one line, one pass of a progress bar, or one logged step. */
export interface Reading {
  metrics: LineMetrics;
  source: Source;
  /** When a result came, by `performance.now()`. */
  at: number;
  /** Set when a printed line gives a result. */
  form?: Form;
  phase?: Phase;
  /** Whether the line turned out to be part of a printed config. The lines after it can still show that. */
  isInConfig?: () => boolean;
}

/** Warns once for each reason and `key`. */
export type Warn = (reason: Reason<'warning'>, key: string, message: string) => void;

/** What the readers of one run need to know. */
export interface ReaderContext {
  objective: string | undefined;
  /** The metrics that the spec names. */
  wanted: ReadonlySet<string>;
  warn: Warn;
}

const COUNTER = /(^|[/_.])(step|epoch|iter|iteration)$/i;
const MAX_QUOTE = 200;

export const isCounter = (name: string): boolean => COUNTER.test(name);
export const isLogged = (source: Source): boolean => source === 'csv' || source === 'events';

/** Without an objective, any number makes a result. */
export function isResult(metrics: LineMetrics, objective: string | undefined): boolean {
  if (objective !== undefined) return typeof metrics.get(objective) === 'number';
  return metrics.values().some((value) => typeof value === 'number');
}

/** Whether `short` is `exact` with fewer digits, or is equal to it. */
export function isRounded(short: unknown, exact: unknown): boolean {
  if (typeof short !== 'number' || typeof exact !== 'number') return false;
  const [digits = '', exponent] = Math.abs(short).toExponential().split('e');
  const lastPlace = 10 ** (Number(exponent) - digits.replace('.', '').length + 1);
  // `0.500` and `0.5` are the same number here, so a short one cannot stand for all that would round to it.
  return Math.abs(short - exact) <= Math.min(0.5001 * lastPlace, Math.max(0.05 * Math.abs(exact), 5e-4));
}

/** Whether a last line with no line ending may have lost digits. After a clean exit, only a broken number shows that. */
export function mayBeCut(line: string, hasCrashed: boolean): boolean {
  return (hasCrashed ? /\d(?:\.|e[-+]?)?$/i : /(?:^|[\s,;=:])[-+]?\d+(?:\.|(?:\.\d*)?e[-+]?)$/i).test(line.slice(-64));
}

/** A line as a message shows it. A long one is cut around `at`. */
export function quote(text: string, at = 0): string {
  const start = text.length <= MAX_QUOTE ? 0 : Math.max(0, at - MAX_QUOTE / 2);
  const part = text.slice(start, start + MAX_QUOTE).replace(/[\s\p{Cc}]+/gu, ' ');
  return `${start > 0 ? '...' : ''}${part.trim().toWellFormed()}${start + MAX_QUOTE < text.length ? '...' : ''}`;
}

export const NOT_ONE_NUMBER =
  'is not exactly one number, so it is not read. Write it with a decimal point and no grouping, unit or fraction, as in 12345.6.';
