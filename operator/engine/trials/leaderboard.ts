import { bestFirst, countedValue, type Scored, signOf } from '../../api/objective.ts';
import type { Objective } from '../../api/spec.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { SortedList } from '../../search/numerics/sorted-list.ts';
import type { TrialIndex } from './table.ts';

/** Ranks the search's trials by the first objective. */
export class Leaderboard implements TrialIndex {
  readonly #sign: number;
  readonly #ranking = new SortedList<Scored>(bestFirst);

  constructor(objective: Objective | undefined) {
    this.#sign = signOf(objective);
  }

  /** The number of the best trial. */
  get best(): number | undefined {
    return this.#ranking.at(0)?.trial;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    const [old, next] = [this.#entryOf(before), this.#entryOf(after)];
    if (old?.score !== next?.score) {
      if (old) this.#ranking.delete(old);
      if (next) this.#ranking.add(next);
    }
  }

  #entryOf(trial: TrialView | undefined): Scored | undefined {
    const value = countedValue(trial?.status);
    const counts = trial && value !== undefined && trial.spec.confirms === undefined;
    return counts ? { trial: trial.spec.number, score: this.#sign * value } : undefined;
  }
}
