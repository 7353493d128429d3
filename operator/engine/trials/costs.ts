import type { TrialView } from '../../schedulers/contract.ts';
import type { Cost } from '../../search/forecast/contract.ts';
import type { Config } from '../config.ts';
import type { Spending } from '../life-cycle/spending.ts';
import type { StartUpTimes } from '../workers/start-up-times.ts';
import type { TrialIndex, TrialTable } from './table.ts';
import { reasonOf } from './transitions.ts';

/** A trial starts only if it could finish even when it took this many times as long as expected. */
const TIME_MARGIN = 1.1;

interface Parts {
  config: Config;
  trials: TrialTable;
  spending: Spending;
  startUpTimes: StartUpTimes;
}

/** Estimates what it costs to train a trial to its end. What is not known yet costs nothing. */
export class Costs implements TrialIndex {
  readonly #parts: Parts;
  #furthest = 0;
  #anyReachedLimit = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** The iterations of a whole trial. Where trials end by themselves, it is the furthest that one has come. */
  get length(): number | undefined {
    const { config, trials } = this.#parts;
    const { iterations } = config.spec.budget;
    if (trials.counts.succeeded === 0 || this.#anyReachedLimit) return iterations;
    return Math.min(Math.max(1, this.#furthest), iterations ?? Infinity);
  }

  get ofNewTrial(): Cost {
    return this.#withStartUp(this.length ?? 1, this.usualPace);
  }

  update(_: TrialView | undefined, after: TrialView | undefined): void {
    if (!after) return;
    this.#furthest = Math.max(this.#furthest, after.status.iteration);
    this.#anyReachedLimit ||= reasonOf(after) === 'IterationsReached';
  }

  /** The seconds of one of its iterations, once it has had one. */
  paceOf({ status: { seconds = 0, iteration, attempt } }: TrialView): number | undefined {
    if (iteration === 0) return undefined;
    return Math.max(seconds / 10, seconds - (attempt + 1) * this.#parts.startUpTimes.inSlot) / iteration;
  }

  /** For a trial that has a slot. */
  toFinish(trial: TrialView): Cost {
    const iterations = Math.max(0, (this.length ?? 0) - trial.status.iteration);
    return { iterations, seconds: iterations * (this.paceOf(trial) ?? this.usualPace) };
  }

  toStartAndFinish(trial: TrialView): Cost {
    return this.#withStartUp(Math.max(1, this.toFinish(trial).iterations), this.paceOf(trial) ?? this.usualPace);
  }

  get usualPace(): number {
    const { trials, spending, startUpTimes } = this.#parts;
    const { iterations, seconds } = spending.spent;
    return iterations === 0 ? 0 : Math.max(seconds / 10, seconds - trials.length * startUpTimes.inSlot) / iterations;
  }

  #withStartUp(iterations: number, pace: number): Cost {
    return { iterations, seconds: TIME_MARGIN * (iterations * pace + this.#parts.startUpTimes.inSlot) };
  }
}
