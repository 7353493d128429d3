import type { Reason } from '../../../reasons/table.ts';
import type { Settings } from '../../../trial-runner/protocol/orders.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { TrialIndex } from './table.ts';
import { reasonOf } from './transitions.ts';

type Limits = Pick<Settings, 'iterations' | 'trialSeconds'>;

/** A trial that the experiment's end stopped for one of these continues when the experiment does. */
const INTERRUPTIONS: (Reason | undefined)[] = [
  'DurationReached',
  'BudgetReached',
  'TooManyFailures',
  'CannotCheckpoint',
  'SearchFailed',
];

/** Finds the finished trials whose limit no longer applies. */
export class ResumableTrials implements TrialIndex {
  /** For the trials that used up each limit and have a checkpoint: how much they used. */
  readonly #used = { iterations: new Map<number, number>(), trialSeconds: new Map<number, number>() };
  readonly #resumable = new Set<number>();
  #limits: Limits;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get numbers(): ReadonlySet<number> {
    return this.#resumable;
  }

  setLimits(limits: Limits): void {
    this.#limits = limits;
    for (const limit of ['iterations', 'trialSeconds'] as const) {
      for (const trial of this.#used[limit].keys()) this.#applyLimit(trial, limit);
    }
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (before) {
      for (const index of [this.#resumable, ...Object.values(this.#used)]) index.delete(before.spec.number);
    }
    if (!after || (after.status.phase !== 'Succeeded' && after.status.phase !== 'Stopped')) return;
    const { spec, status } = after;
    const reason = reasonOf(after);
    if (INTERRUPTIONS.includes(reason)) this.#resumable.add(spec.number);
    else if (reason === 'IterationsReached' && status.checkpoints) {
      this.#used.iterations.set(spec.number, status.iteration);
      // The budget may have been raised while the outcome was on its way.
      this.#applyLimit(spec.number, 'iterations');
    } else if (reason === 'TrialDuration' && status.checkpoints) {
      // Less than a second more is not worth a restart.
      this.#used.trialSeconds.set(spec.number, (status.seconds ?? 0) + 1);
      // `seconds` can lack the time of a lost attempt. So a trial that has just used up its time is not resumed at once.
      if (!before) this.#applyLimit(spec.number, 'trialSeconds');
    }
  }

  #applyLimit(trial: number, limit: keyof Limits): void {
    if ((this.#used[limit].get(trial) as number) < (this.#limits[limit] ?? Infinity)) this.#resumable.add(trial);
    else this.#resumable.delete(trial);
  }
}
