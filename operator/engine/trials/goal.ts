import { meetsGoal } from '../../api/objective.ts';
import type { Objective } from '../../api/spec.ts';
import { hasEnded } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { TrialIndex } from './table.ts';

/** Whether a trial has reached the first objective's goal. */
export class Goal implements TrialIndex {
  readonly #objective: Objective | undefined;
  readonly #finishing = new Set<number>();
  #isReached = false;

  constructor(objective: Objective | undefined) {
    this.#objective = objective;
  }

  /** Once true, it stays true. */
  get isReached(): boolean {
    return this.#isReached;
  }

  /** Under `onGoal: Finish`: the trials that have reached it, and have not ended yet. */
  get finishing(): ReadonlySet<number> {
    return this.#finishing;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (before) this.#finishing.delete(before.spec.number);
    if (!after || after.spec.confirms !== undefined) return;
    const { value, reachedGoal = false, phase } = after.status;
    this.#isReached ||= reachedGoal || meetsGoal(this.#objective, value);
    if (reachedGoal && !hasEnded(phase)) this.#finishing.add(after.spec.number);
  }
}
