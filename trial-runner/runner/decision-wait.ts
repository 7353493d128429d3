import type { Assignment } from '../protocol/orders.ts';
import type { RunnerContext } from './context.ts';
import type { Control } from './control.ts';

const DEFAULT_DECISION_SECONDS = 5;

/** Makes an attempt wait at a decision point until the scheduler's decision arrives. */
export class DecisionWait {
  readonly #runner: RunnerContext;
  readonly #control: Control;
  readonly #isBarrier: boolean;
  /** The latest decision point that the attempt has reached. */
  #reached = 0;
  /** The latest decision point that it passed without a decision. */
  #skipped = 0;

  constructor(runner: RunnerContext, assignment: Assignment, control: Control) {
    this.#runner = runner;
    this.#control = control;
    this.#isBarrier = assignment.pace?.barrier ?? false;
  }

  get isPending(): boolean {
    return this.#reached > this.#control.decidedUpTo;
  }

  onDecisionPoint(iteration: number): void {
    this.#reached = iteration;
  }

  /** `skip`: take the next step without a decision. `recheck`: something has changed, so look at the state again. */
  async wait(mustEnd: () => boolean): Promise<'skip' | 'recheck'> {
    const control = this.#control;
    if (this.#isBarrier) {
      await control.waitForChange();
      return 'recheck';
    }
    // If the engine has not even answered the previous decision point, waiting would only leave the slot idle again.
    if (this.#skipped > control.decidedUpTo) return 'skip';
    const { options, notifier } = this.#runner;
    const deadline = performance.now() + 1000 * (options.decisionSeconds ?? DEFAULT_DECISION_SECONDS);
    while (notifier.connected && performance.now() < deadline) {
      await control.waitForChange(deadline - performance.now());
      if (!this.isPending || mustEnd()) return 'recheck';
    }
    this.#skipped = this.#reached;
    return 'skip';
  }
}
