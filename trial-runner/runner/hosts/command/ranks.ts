import type { LineMetrics } from './metric-line.ts';

/** torchrun takes its options from `PET_` variables too. This one makes it put each worker's rank before its lines. */
export const TORCHRUN_DEFAULTS = { PET_TEE: '3' };

const RANK_PREFIX = /\[(?:default|rank)(\d+)\]:/;
const COUNTER = /(^|[/_.])(step|epoch|iter|iteration)$/i;
const REMEMBERED_LINES = 64;

/** The parts of a line that rank 0 wrote, or that have no rank. Ranks that print at once can share a line. */
export function rankZeroParts(line: string): string[] {
  const [unranked = '', ...ranked] = line.split(RANK_PREFIX);
  return [unranked, ...ranked.filter((_, index) => index % 2 === 1 && ranked[index - 1] === '0')].filter(Boolean);
}

/**
 * Drops a line that another rank has already printed, for launchers that add no rank prefix. Equal values alone may be
 * a plateau, so a line is a duplicate only if it also names the same step.
 */
export class DuplicateFilter {
  readonly #recent = new Set<string>();

  /** Remembers the line, and returns it unless it is a duplicate. */
  admit(metrics: LineMetrics): LineMetrics | undefined {
    if (![...metrics.keys()].some((name) => COUNTER.test(name))) return metrics;
    const key = JSON.stringify([...metrics]);
    if (this.#recent.has(key)) return undefined;
    this.#recent.add(key);
    if (this.#recent.size > REMEMBERED_LINES) this.#recent.delete(this.#recent.values().next().value as string);
    return metrics;
  }
}
