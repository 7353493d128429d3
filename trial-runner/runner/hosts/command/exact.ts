import * as z from 'zod';
import { flatten, numberOf } from '../../flatten.ts';
import type { LineMetrics } from './metric-line.ts';

// The lines of the Python package (python/tunelet/_protocol.py). After one of them, no other output is read for metrics.

const LINE = /tunelet:(exact|result|warn|refuse)(?: (.*))?$/;

export type ExactLine =
  { type: 'exact' } | { type: 'result'; metrics: LineMetrics } | { type: 'warn' | 'refuse'; message: string };

/** The script has refused its checkpoint or its parameters, and would do so again. */
export class Refusal extends Error {}

export function exactLine(text: string): ExactLine | undefined {
  const [, type, json = 'null'] = (text.includes('tunelet:') && LINE.exec(text)) || [];
  if (type === undefined || type === 'exact') return type && { type };
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw new Error(
      `a line of tunelet:${type} is not valid JSON; was other output written into it? ${json.slice(0, 200)}`,
    );
  }
  if (type === 'warn' || type === 'refuse') return { type, message: String(value) };
  const metrics = Object.entries(flatten(z.record(z.string(), z.unknown()).parse(value)));
  const plain = (one: unknown): unknown => (typeof one === 'object' ? (numberOf(one) ?? one) : one);
  return { type: 'result', metrics: new Map(metrics.map(([name, one]) => [name, plain(one)])) };
}
