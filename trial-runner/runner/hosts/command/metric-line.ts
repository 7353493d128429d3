import { REPORT_BOUNDS } from '../../../protocol/notices.ts';
import { readNumber, readObject } from './literal.ts';

/** Flat: nested names are joined with `/`. */
export type LineMetrics = Map<string, unknown>;

// The look-behind keeps the search linear, and leaves out the `--lr=0.1` of a script that echoes its arguments.
// After the value may come punctuation or a percent sign, but no unit and no more of a version, date or time.
const PAIR =
  /(?<![\p{L}\p{M}\p{N}_./@-])([\p{L}_][\p{L}\p{M}\p{N}_./@-]*) *= *(?:[\w.]+\()?([\w.+-]+)(?![\p{L}\w.+-]|[:/]\d)/gu;
const OBJECT_START = /\{\s*["']/;

export function readScalar(text: string): number | boolean | undefined {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  // A full stop may end the sentence.
  return readNumber(text) ?? readNumber(text.replace(/\.$/, ''));
}

function addPairs(text: string, metrics: LineMetrics): void {
  if (!text.includes('=')) return;
  for (const [, name = '', written = ''] of text.matchAll(PAIR)) {
    const value = readScalar(written);
    if (value !== undefined && name.length <= REPORT_BOUNDS.metricName) metrics.set(name, value);
  }
}

function plain(value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [key, plain(item)]));
  return Array.isArray(value) ? value.map(plain) : value;
}

function addObject(object: Map<string, unknown>, prefix: string, metrics: LineMetrics): void {
  for (const [key, value] of object) {
    const name = prefix + key;
    if (name.length > REPORT_BOUNDS.metricName) continue;
    if (value instanceof Map) addObject(value, `${name}/`, metrics);
    else metrics.set(name, typeof value === 'string' ? (readNumber(value) ?? value) : plain(value));
  }
}

/** Reads `name=value` pairs, and one JSON object or Python dict, which may follow a log prefix or a progress bar. */
export function parseMetricLine(line: string): LineMetrics {
  const metrics: LineMetrics = new Map();
  const start = line.search(OBJECT_START);
  addPairs(start < 0 ? line : line.slice(0, start), metrics);
  const found = start < 0 ? undefined : readObject(line, start);
  if (found) {
    addObject(found.object, '', metrics);
    addPairs(line.slice(found.end), metrics);
  }
  return metrics;
}
