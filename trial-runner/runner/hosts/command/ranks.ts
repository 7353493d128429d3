import type { LineMetrics } from './metric-line.ts';

/** torchrun takes its options from `PET_` variables too. This one has it put each worker's rank before its lines. */
export const TORCHRUN_DEFAULTS = { PET_TEE: '3' };

const RANK_PREFIX = /\[(?:default|rank)(\d+)\]:/;
const COUNTER = /(^|[/_.])(step|epoch|iter|iteration)$/i;
const REMEMBERED_LINES = 64;

/** The parts of a line that rank 0 wrote, or that have no rank. Ranks that print at once can share a line. */
export function leadRankParts(line: string): string[] {
  const [unranked = '', ...ranked] = line.split(RANK_PREFIX);
  return [unranked, ...ranked.filter((_, index) => index % 2 === 1 && ranked[index - 1] === '0')].filter(Boolean);
}

/** For launchers that name no rank. Equal values alone may be a plateau; with an equal step they are an echo. */
export class Echoes {
  readonly #recent = new Set<string>();

  isEcho(metrics: LineMetrics): boolean {
    if (![...metrics.keys()].some((name) => COUNTER.test(name))) return false;
    const key = JSON.stringify([...metrics]);
    if (this.#recent.has(key)) return true;
    this.#recent.add(key);
    if (this.#recent.size > REMEMBERED_LINES) this.#recent.delete(this.#recent.values().next().value as string);
    return false;
  }
}
