import type { Point } from '../space/space.ts';
import { trialsAtRanks } from './merged-ranks.ts';
import type { OutcomeIndex } from './outcome-index.ts';
import { type Outcome, type Ranking, rankingOf } from './ranking.ts';

/** One loss for each outcome. */
export interface Losses {
  of(trial: number): number;
  /** The trials whose loss is infinite, by number. */
  failed: Int32Array;
  /** The trials of one branch, or of all, with the lowest loss first. */
  order(branch?: number): { size: number; at(ranks: number[]): number[] };
}

export interface TrialOutcome extends Outcome {
  trial: number;
}

export function firstObjectiveLosses(index: OutcomeIndex): Losses {
  return {
    of: (trial) => (index.isMeasured(trial) ? index.loss(trial, 0) : Number.POSITIVE_INFINITY),
    failed: index.failed.trials,
    order(branch) {
      const lists = index.sortedLists(branch);
      const size = lists.reduce((sum, { trials }) => sum + trials.length, 0);
      return { size, at: (ranks) => trialsAtRanks(lists, ranks) };
    },
  };
}

/** What a sampler reads of a history. It is valid until the history changes. */
export class Outcomes {
  /** The trials that have a result or have failed, by number. */
  readonly trials: Int32Array;
  readonly successCount: number;
  readonly #index: OutcomeIndex;
  readonly #losses: Losses;

  constructor(index: OutcomeIndex, losses: Losses) {
    this.trials = index.outcomes.trials;
    this.successCount = this.trials.length - losses.failed.length;
    this.#index = index;
    this.#losses = losses;
  }

  lossOf(trial: number): number {
    return this.#losses.of(trial);
  }

  pointOf(trial: number): Point {
    return this.#index.points.get(trial);
  }

  get(trial: number): TrialOutcome {
    return { trial, point: this.pointOf(trial), loss: this.lossOf(trial) };
  }

  last(count: number): TrialOutcome[] {
    return Array.from(this.trials.subarray(-count), (trial) => this.get(trial));
  }

  lastFailures(count: number): TrialOutcome[] {
    return Array.from(this.#losses.failed.subarray(-count), (trial) => this.get(trial));
  }

  /** The points of the latest trials that are running and have no result yet. */
  lastRunning(count = Number.POSITIVE_INFINITY): Point[] {
    return Array.from(this.#index.running.trials.subarray(-count), (trial) => this.pointOf(trial));
  }

  ranking(): Ranking<TrialOutcome> {
    return this.#ranking();
  }

  successes(): Ranking<TrialOutcome> {
    return { ...this.#ranking(), size: this.successCount };
  }

  /** Of the trials that have the same active parameters as `point`. */
  rankingOnBranch(point: Point): Ranking<TrialOutcome> {
    const branch = this.#index.points.branchAt(point);
    return branch === undefined ? rankingOf([]) : this.#ranking(branch);
  }

  #ranking(branch?: number): Ranking<TrialOutcome> {
    const { size, at } = this.#losses.order(branch);
    return { size, at: (ranks) => at(ranks).map((trial) => this.get(trial)) };
  }
}
