import type { TrialStatus } from '../api/trial.ts';
import { SortedList } from '../search/numerics/sorted-list.ts';

type Curve = Pick<TrialStatus, 'curve' | 'iteration'>;

/** A trial's running average, from iteration `from` up to, but not including, `to`. */
interface Span {
  from: number;
  to: number;
  average: number;
}

function spansOf({ curve: all = [], iteration }: Curve, sign: number): Span[] {
  // Under a clock, only some trials have a result before their first iteration is over.
  const curve = all[0]?.[0] === 0 ? all.slice(1) : all;
  const first = sign * (curve[0]?.[1] ?? 0);
  let sum = 0;
  return curve.map(([from = 0, value = 0], i) => {
    // Averaging the distances from the first keeps equal scores exactly equal.
    if (i > 0) sum = sum + sign * value - first;
    return { from, to: Math.min(curve[i + 1]?.[0] ?? Infinity, iteration + 1), average: first + sum / (i + 1) };
  });
}

const isSameSpan = (a: Span | undefined, b: Span | undefined): boolean =>
  a?.from === b?.from && a?.to === b?.to && a?.average === b?.average;

/** Scores in rising order, spread over several lists. */
export class Averages {
  readonly size: number;
  readonly #lists: SortedList<number>[];

  constructor(lists: SortedList<number>[]) {
    this.#lists = lists;
    this.size = lists.reduce((sum, list) => sum + list.size, 0);
  }

  countBelow(score: number): number {
    return this.#lists.reduce((sum, list) => sum + list.rankOf(score), 0);
  }

  /** The score with this many before it, which is the highest that has no more than that many below it. */
  at(rank: number): number {
    const [only, second] = this.#lists;
    if (!second) return only?.at(rank) ?? -Infinity;
    let found = -Infinity;
    for (const list of this.#lists) {
      for (let [low, high] = [0, list.size]; low < high; ) {
        const middle = (low + high) >>> 1;
        const score = list.at(middle) as number;
        if (this.countBelow(score) > rank) high = middle;
        else [low, found] = [middle + 1, Math.max(found, score)];
      }
    }
    return found;
  }
}

/**
 * Every trial's running average at every iteration. A curve is thinned, so one average can span many iterations. Each
 * span is stored in blocks of 1, 2, 4 ... iterations, as in a segment tree, so a long trial takes no more room than its curve.
 */
export class RunningAverages {
  readonly #sign: number;
  /** `#levels[k].get(b)` has the averages that span block `b` of size 2^k. Blocks start at iteration 1, as curves do. */
  readonly #levels: Map<number, SortedList<number>>[] = [];

  constructor(sign: number) {
    this.#sign = sign;
  }

  /** Of the trials that have reached the iteration. */
  at(iteration: number): Averages {
    return new Averages(this.#levels.flatMap((blocks, k) => blocks.get(Math.floor((iteration - 1) / 2 ** k)) ?? []));
  }

  /** One trial's, if it has reached the iteration. */
  of(trial: Curve, iteration: number): number | undefined {
    return spansOf(trial, this.#sign).find(({ from, to }) => from <= iteration && iteration < to)?.average;
  }

  update(before: Curve | undefined, after: Curve | undefined): void {
    if (before?.curve === after?.curve && before?.iteration === after?.iteration) return;
    const old = before ? spansOf(before, this.#sign) : [];
    const next = after ? spansOf(after, this.#sign) : [];
    for (const [i, span] of old.entries()) if (!isSameSpan(span, next[i])) this.#change(span, 'delete');
    for (const [i, span] of next.entries()) if (!isSameSpan(span, old[i])) this.#change(span, 'add');
  }

  #change({ from, to, average }: Span, change: 'add' | 'delete'): void {
    if (Number.isNaN(average)) return;
    for (let start = Math.max(0, from - 1), level = 0; start < to - 1; start += 2 ** level) {
      level = 0;
      while (start % 2 ** (level + 1) === 0 && start + 2 ** (level + 1) <= to - 1) level++;
      const blocks = this.#levels[level] ?? new Map<number, SortedList<number>>();
      this.#levels[level] = blocks;
      const block = start / 2 ** level;
      const list = blocks.get(block) ?? new SortedList<number>((a, b) => a - b || 0);
      list[change](average);
      if (list.size > 0) blocks.set(block, list);
      else blocks.delete(block);
    }
  }
}
