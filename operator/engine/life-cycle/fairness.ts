import type { Cause } from '../../../reasons/table.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { TrialIndex } from '../trials/table.ts';
import type { Diagnostics } from './diagnostics.ts';
import { UnevenIterations } from './uneven-iterations.ts';

/** One short trial may be chance, as when the number of epochs is tuned. */
const SHORT_TRIALS_TO_WARN = 3;

/** Warns when the trials' results show that they are not compared as the spec intends. */
export class Fairness implements TrialIndex {
  readonly #config: Config;
  readonly #diagnostics: Diagnostics;
  readonly #uneven = new UnevenIterations();
  #unevenWarning: Cause | undefined;
  /** The furthest that any trial has come, and how many have ended by themselves. */
  #furthest = 0;
  #ended = 0;
  /** The shortest trial that the budget ended, and that cannot continue. */
  #cutShort: { name: string; iteration: number } | undefined;

  constructor(config: Config, diagnostics: Diagnostics) {
    this.#config = config;
    this.#diagnostics = diagnostics;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (!after) return;
    this.#noteIfCutShort(after);
    const { iteration, reason, marks } = after.status;
    const hasEnded = (reason === 'Returned' || reason === 'Done') && reason !== before?.status.reason;
    if (reason === before?.status.reason && iteration === before?.status.iteration && marks === before.status.marks)
      return;
    this.#furthest = Math.max(this.#furthest, iteration);
    if (hasEnded) this.#ended++;
    // While stored trials are loaded, a later one may still have come further.
    if (before && hasEnded && this.#ended === SHORT_TRIALS_TO_WARN) this.#warnIfIdle();

    const { spec, traits } = this.#config;
    const comparesByIteration = traits.ranksTrials || spec.budget.iterations !== undefined;
    const message = comparesByIteration && !this.#unevenWarning && this.#uneven.add(after, before, spec);
    if (!message) return;
    this.#unevenWarning = { reason: 'UnevenIterations', message };
    if (before) this.#diagnostics.warn(this.#unevenWarning);
  }

  /** Also for the results that an earlier engine stored. */
  warnAtEnd(): void {
    if (this.#unevenWarning) this.#diagnostics.warn(this.#unevenWarning);
    if (this.#ended > 0) this.#warnIfIdle();
    const { iterations = Infinity } = this.#config.spec.budget;
    if (!this.#cutShort || this.#cutShort.iteration >= iterations) return;
    const message =
      `budget.iterations was raised, but ${this.#cutShort.name} has no checkpoint, so it stays at iteration ` +
      `${this.#cutShort.iteration}. Trials like it have trained less than any that started later.`;
    this.#diagnostics.warn({ reason: 'NotResumed', message });
  }

  #noteIfCutShort({ name, status }: TrialView): void {
    const { reason, iteration, checkpoints, interrupted } = status;
    if (reason !== 'IterationsReached' || checkpoints || (this.#config.spec.trainable.command && !interrupted)) return;
    if (iteration < (this.#cutShort?.iteration ?? Infinity)) this.#cutShort = { name, iteration };
  }

  #warnIfIdle(): void {
    const { spec, traits } = this.#config;
    const first = traits.firstDecision?.iteration;
    if (first === undefined || this.#furthest > first || this.#unevenWarning) return;
    // Every Optuna study has a pruner, also one whose objective has no steps.
    if (spec.trainable.style && this.#furthest === 0) return;
    const solution = spec.progress ? 'lower progress.every' : 'report the objective after each epoch';
    const message =
      `The scheduler has had nothing to decide: trials end by themselves at iteration ${this.#furthest} or earlier, and ` +
      `its first decision is at iteration ${first}. To let it act, ${solution}${first > 1 ? ', or let it decide earlier' : ''}.`;
    this.#diagnostics.warn({ reason: 'SchedulerIdle', message });
  }
}
