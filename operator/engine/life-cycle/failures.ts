import type { Cause, Reason } from '../../../reasons/table.ts';
import { hasEnded, isDiverged, mayComeFromParameters } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { TrialIndex, TrialTable } from '../trials/table.ts';
import { reasonOf } from '../trials/transitions.ts';

const MAX_CONSECUTIVE_FAILURES = 5;
/** A search that draws its trials is very unlikely to stay this long in a corner that fails. A grid may. */
const MAX_CONSECUTIVE_DRAWS = 50;

/** A trial that was stopped for one of these has shown that the trainable works. */
const PRUNED: (Reason | undefined)[] = ['Outperformed', 'Pruned'];

/** Counts the failed trials, and says when there are too many. Divergence is not counted. */
export class FailureCount implements TrialIndex {
  readonly #config: Config;
  readonly #trials: TrialTable;
  /** Each maps a trial's number to its place in the order in which trials finished. */
  readonly #failed = new Map<number, number>();
  readonly #consecutive = new Map<number, number>();
  /** Those of the consecutive ones that no choice of parameters explains. */
  readonly #unexplained = new Map<number, number>();
  readonly #diverged = new Map<number, number>();
  readonly #cannotCheckpoint = new Map<number, number>();
  #lastPlace = 0;
  #lastSuccess = 0;
  #furthestStopped = 0;
  #forgiven: number;

  constructor(config: Config, trials: TrialTable, forgiven = 0) {
    this.#config = config;
    this.#trials = trials;
    this.#forgiven = forgiven;
  }

  /** Trials numbered below this no longer count as consecutive failures. */
  get forgiven(): number {
    return this.#forgiven;
  }

  /** The latest failure in words, or else the latest divergence. */
  get latest(): string | undefined {
    return this.#describeLatest(this.#failed) ?? this.#describeLatest(this.#diverged);
  }

  /** Why the failures end the experiment, if they do. */
  get fatalCause(): Cause<'experimentFailed'> | undefined {
    const hopeless = this.#describeLatest(this.#cannotCheckpoint);
    if (hopeless) return { reason: 'CannotCheckpoint', message: hopeless };
    const allowed = this.#config.spec.budget.maxFailedTrials;
    const [total, inARow] = [this.#failed.size, this.#consecutive.size];
    if (allowed === undefined ? !this.#isRunTooLong() : total <= allowed) return undefined;
    const summary =
      allowed === undefined
        ? `${inARow} trials in a row failed.`
        : `Failed trials: ${total}; budget.maxFailedTrials allows ${allowed}.`;
    return { reason: 'TooManyFailures', message: `${summary} ${this.latest}` };
  }

  /** About a run of failures that does not end the experiment. */
  get warning(): Cause<'warning'> | undefined {
    const inARow = this.#consecutive.size;
    if (inARow < MAX_CONSECUTIVE_FAILURES || this.#config.spec.budget.maxFailedTrials !== undefined) return undefined;
    const message = `At least ${inARow} trials in a row failed. The search continued, because others have results. ${this.latest}`;
    return { reason: 'ManyFailures', message };
  }

  /** Too few are left for that warning, as after a retry. */
  get areFew(): boolean {
    return this.#failed.size < MAX_CONSECUTIVE_FAILURES;
  }

  /** After an edit, only new trials can fail the experiment again, unless `maxFailedTrials` does. */
  forgive(): void {
    this.#forgiven = this.#trials.length;
    this.#consecutive.clear();
    this.#unexplained.clear();
    this.#cannotCheckpoint.clear();
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (before?.status.phase === after?.status.phase) return;
    if (before?.status.phase === 'Failed') {
      for (const index of [this.#failed, this.#consecutive, this.#unexplained, this.#diverged, this.#cannotCheckpoint])
        index.delete(before.spec.number);
    }
    if (!after || !hasEnded(after.status.phase)) return;
    // Stored trials are loaded in any order, so their place is their time. Later ones follow, whatever the clock says.
    const place = before ? this.#lastPlace + 1 : Date.parse(after.status.completionTime ?? '') || 0;
    this.#lastPlace = Math.max(this.#lastPlace, place);
    if (after.status.phase === 'Stopped')
      this.#furthestStopped = Math.max(this.#furthestStopped, after.status.iteration);
    if (after.status.phase === 'Failed') this.#countFailure(after, place);
    else if (after.status.phase === 'Succeeded' || PRUNED.includes(reasonOf(after))) this.#countSuccess(place);
  }

  #countFailure(trial: TrialView, place: number): void {
    const { number } = trial.spec;
    (isDiverged(trial.status) ? this.#diverged : this.#failed).set(number, place);
    if (isDiverged(trial.status) || number < this.#forgiven) return;
    if (place > this.#lastSuccess) {
      this.#consecutive.set(number, place);
      if (!mayComeFromParameters(trial.status.reason)) this.#unexplained.set(number, place);
    }
    if (reasonOf(trial) === 'CannotCheckpoint' && this.#config.traits.needsCheckpoints)
      this.#cannotCheckpoint.set(number, place);
  }

  #countSuccess(place: number): void {
    if (place <= this.#lastSuccess) return;
    this.#lastSuccess = place;
    for (const run of [this.#consecutive, this.#unexplained])
      for (const [number, failedAt] of run) if (failedAt <= place) run.delete(number);
  }

  #isRunTooLong(): boolean {
    const inARow = this.#consecutive.size;
    if (inARow < MAX_CONSECUTIVE_FAILURES) return false;
    if (this.#unexplained.size >= MAX_CONSECUTIVE_FAILURES) return true;
    if (inARow >= MAX_CONSECUTIVE_DRAWS && this.#config.search.algorithm !== 'grid') return true;
    return this.#lastSuccess === 0 && !this.#isAnyTrialPastTheFailures();
  }

  /** Failures come quickly, so the trials that work may not have finished yet. */
  #isAnyTrialPastTheFailures(): boolean {
    const iterationOf = (number: number): number => this.#trials.get(number)?.status.iteration ?? 0;
    const furthest = this.#consecutive.keys().reduce((most, number) => Math.max(most, iterationOf(number)), 0);
    if (this.#furthestStopped > furthest) return true;
    return this.#trials.unfinished.values().some((number) => iterationOf(number) > furthest);
  }

  #describeLatest(places: Map<number, number>): string | undefined {
    if (places.size === 0) return undefined;
    const [number] = places.entries().reduce((latest, entry) => (entry[1] >= latest[1] ? entry : latest));
    const { name, status } = this.#trials.get(number) as TrialView;
    return `${name} failed (${status.reason})${status.message ? `: ${status.message}` : '.'}`;
  }
}
