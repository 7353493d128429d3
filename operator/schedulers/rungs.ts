import { bestFirst, type Scored } from '../api/objective.ts';
import type { Mark } from '../api/trial.ts';
import { SortedList } from '../search/numerics/sorted-list.ts';

/** Rungs continue past any budget, so that raising `budget.iterations` also applies to trials that already run. */
export const BEYOND_ANY_BUDGET = 1e9;

/** `first`, then each `factor` times the one before, while below `limit`. */
export function rungIterations(first: number, factor: number, limit: number): number[] {
  const all: number[] = [];
  for (let rung = first; rung < limit; rung *= factor) all.push(rung);
  return all;
}

export type Rung = Pick<SortedList<Scored>, 'size' | 'at' | 'rankOf' | typeof Symbol.iterator>;

const EMPTY: Rung = new SortedList(bestFirst);

/** The scores at each rung, best first. */
export class Rungs {
  readonly #sign: number;
  readonly #rungs = new Map<number, SortedList<Scored>>();

  constructor(sign: number) {
    this.#sign = sign;
  }

  /** The iterations of the rungs that have a score, highest first. */
  get iterations(): number[] {
    return [...this.#rungs.keys()].sort((a, b) => b - a);
  }

  at(iteration: number): Rung {
    return this.#rungs.get(iteration) ?? EMPTY;
  }

  /** Replaces the trial's values. */
  update(trial: number, before: readonly Mark[] = [], after: readonly Mark[] = []): void {
    if (before === after) return;
    for (const { iteration, value } of before) {
      const rung = this.#rungs.get(iteration);
      if (value !== undefined) rung?.delete({ trial, score: this.#sign * value });
      if (rung?.size === 0) this.#rungs.delete(iteration);
    }
    for (const { iteration, value } of after) {
      if (value === undefined) continue;
      const rung = this.#rungs.get(iteration) ?? new SortedList(bestFirst);
      rung.add({ trial, score: this.#sign * value });
      this.#rungs.set(iteration, rung);
    }
  }
}
