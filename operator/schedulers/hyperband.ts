import { signOf } from '../api/objective.ts';
import { earnedMarks, hasEnded, undecidedMark } from '../api/trial.ts';
import {
  CONTINUE,
  type ExperimentView,
  type OptionsOf,
  type Scheduler,
  type SchedulerSetup,
  type TrialView,
  WAIT,
} from './contract.ts';
import { outperformedAtRung } from './outperformed.ts';
import { Rungs, rungIterations } from './rungs.ts';

// Li et al. 2018, "Hyperband: A Novel Bandit-Based Approach to Hyperparameter Optimization", algorithm 1.

interface Layout {
  /** The trials numbered from `first` up to, but not including, `end`. */
  first: number;
  end: number;
  rungs: number[];
}

/** Brackets take trials in order of number, from the bracket that stops most to the one that stops none, and then repeat. */
function layoutsFor(
  { minIterations, reductionFactor: factor }: OptionsOf<'hyperband'>,
  iterations: number,
): (trial: number) => Layout {
  const all = rungIterations(minIterations, factor, Math.floor(iterations / factor) + 1);
  const levels = all.length + 1;
  const sizes = Array.from({ length: levels }, (_, skipped) =>
    Math.ceil((levels * factor ** (all.length - skipped)) / (levels - skipped)),
  );
  const round = sizes.reduce((sum, size) => sum + size);
  return (trial) => {
    let first = trial - (trial % round);
    for (let skipped = 0; ; skipped++) {
      const end = first + (sizes[skipped] as number);
      if (trial < end) return { first, end, rungs: all.slice(skipped) };
      first = end;
    }
  };
}

/** The trials of one bracket. */
class Bracket {
  readonly scores: Rungs;
  readonly #end: number;
  /** The unfinished trials by the last rung that they have a mark at, or 0: how many, and which have no decision yet. */
  readonly #unfinished = new Map<number, { count: number; undecided: Set<number> }>();

  constructor(end: number, sign: number) {
    this.#end = end;
    this.scores = new Rungs(sign);
  }

  get isFinished(): boolean {
    return this.#unfinished.size === 0;
  }

  /**
   * The highest rung that every trial has reached. Only a mark counts as reaching it: a trial's iteration gets there
   * earlier, while it still saves its checkpoint, and its value is not on the rung yet.
   */
  fullRung({ created, allCreated }: ExperimentView): number {
    return created < this.#end && !allCreated ? 0 : Math.min(...this.#unfinished.keys());
  }

  undecidedAt(iteration: number): Iterable<number> {
    return this.#unfinished.get(iteration)?.undecided ?? [];
  }

  update(trial: number, before: TrialView | undefined, after: TrialView | undefined): void {
    this.scores.update(trial, earnedMarks(before?.status), earnedMarks(after?.status));
    if (before) this.#count(before, -1);
    if (after) this.#count(after, 1);
  }

  #count({ spec, status }: TrialView, change: 1 | -1): void {
    if (hasEnded(status.phase)) return;
    const rung = earnedMarks(status)?.at(-1)?.iteration ?? 0;
    const group = this.#unfinished.get(rung) ?? { count: 0, undecided: new Set() };
    group.count += change;
    if (change > 0 && undecidedMark(status)) group.undecided.add(spec.number);
    else group.undecided.delete(spec.number);
    if (group.count > 0) this.#unfinished.set(rung, group);
    else this.#unfinished.delete(rung);
  }
}

/** The brackets follow from the first `budget.iterations`, so that raising it moves no trial to another bracket. */
export function hyperband(options: OptionsOf<'hyperband'>, setup: SchedulerSetup): Scheduler {
  const [objective] = setup.objectives;
  const sign = signOf(objective);
  const layoutOf = layoutsFor(options, setup.initialIterations ?? options.minIterations);
  /** By the number of their first trial. */
  const brackets = new Map<number, Bracket>();
  const unfinished = new Set<Bracket>();

  return {
    decisionPoints: (trial) => ({ at: layoutOf(trial).rungs, checkpoint: true, barrier: true }),
    update(before, after) {
      const trial = (after ?? before)?.spec.number;
      if (trial === undefined) return;
      const { first, end } = layoutOf(trial);
      const bracket = brackets.get(first) ?? new Bracket(end, sign);
      brackets.set(first, bracket);
      bracket.update(trial, before, after);
      if (bracket.isFinished) unfinished.delete(bracket);
      else unfinished.add(bracket);
    },
    *reconsider(experiment) {
      for (const bracket of unfinished) yield* bracket.undecidedAt(bracket.fullRung(experiment));
    },
    decide({ spec }, mark, experiment) {
      if (mark?.value === undefined) return CONTINUE;
      const { iteration } = mark;
      const bracket = brackets.get(layoutOf(spec.number).first);
      if (!bracket || bracket.fullRung(experiment) < iteration) return WAIT;
      const rung = bracket.scores.at(iteration);
      const places = Math.max(1, Math.floor(rung.size / options.reductionFactor));
      const own = { trial: spec.number, score: sign * mark.value };
      return rung.rankOf(own) < places ? CONTINUE : outperformedAtRung(objective, { iteration, rung, places }, own);
    },
  };
}
