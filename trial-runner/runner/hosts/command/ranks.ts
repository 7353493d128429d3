import { isDeepStrictEqual } from 'node:util';
import type { LineMetrics } from './metric-line.ts';
import { isCounter } from './reading.ts';

/** torchrun takes its options from `PET_` variables too. This one makes it put each worker's rank before its lines. */
export const TORCHRUN_DEFAULTS = { PET_TEE: '3' };

const RANK_PREFIX = /\[(?:default|rank)(\d+)\]:/;
const REMEMBERED_LINES = 64;

/** The parts of a line that rank 0 wrote, or that have no rank. Ranks that print at once can share a line. */
export function rankZeroParts(line: string): string[] {
  if (!line.includes(']:')) return line ? [line] : [];
  const [unranked = '', ...ranked] = line.split(RANK_PREFIX);
  return [unranked, ...ranked.filter((_, index) => index % 2 === 1 && ranked[index - 1] === '0')].filter(Boolean);
}

/**
 * Drops a line that another rank has already printed, for launchers that add no rank prefix. Equal values alone may be
 * a plateau, so a line is a duplicate only if it also names the same step.
 */
export class DuplicateFilter {
  readonly #recent: LineMetrics[] = [];
  /** A sum of each line's numbers finds it, since writing them as text would cost as much as reading them. */
  readonly #sums: number[] = [];
  #count = 0;

  /** Remembers the line, and returns it unless it is a duplicate. */
  admit(metrics: LineMetrics): LineMetrics | undefined {
    let hasCounter = false;
    let sum = 0;
    for (const [name, value] of metrics) {
      hasCounter ||= isCounter(name);
      sum = Math.PI * sum + name.length + (Number.isFinite(value) ? (value as number) : 0);
    }
    if (!hasCounter) return metrics;
    const earlier = this.#recent[this.#sums.indexOf(sum)];
    if (earlier && metrics.entries().every(([name, value]) => isDeepStrictEqual(earlier.get(name), value)))
      return undefined;
    const place = this.#count++ % REMEMBERED_LINES;
    this.#recent[place] = metrics;
    this.#sums[place] = sum;
    return metrics;
  }
}
