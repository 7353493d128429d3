import type { SchedulerSpec } from '../api/scheduler.ts';
import { hasEnded } from '../api/trial.ts';
import { HOLD, OUTPERFORMED, PROCEED, type Scheduler, type Setting } from './contract.ts';
import { rankAt, rungs, signOf } from './ranking.ts';

// Li et al. 2018, "Hyperband: A Novel Bandit-Based Approach to Hyperparameter Optimization", algorithm 1.

type Options = NonNullable<SchedulerSpec['hyperband']>;

export interface Bracket {
  /** The trials numbered from `first` up to, but not including, `end`. */
  first: number;
  end: number;
  rungs: number[];
}

/** Brackets take trials in order of number, from the most eager bracket to the one that stops none, and then repeat. */
export function bracketOf(trial: number, options: Options, iterations: number): Bracket {
  const factor = options.reductionFactor;
  const all = rungs(options.minIterations, factor, Math.floor(iterations / factor) + 1);
  const levels = all.length + 1;
  const sizes = Array.from({ length: levels }, (_, skipped) =>
    Math.ceil((levels * factor ** (all.length - skipped)) / (levels - skipped)),
  );
  let first = trial - (trial % sizes.reduce((sum, size) => sum + size));
  for (let skipped = 0; ; skipped++) {
    const end = first + (sizes[skipped] as number);
    if (trial < end) return { first, end, rungs: all.slice(skipped) };
    first = end;
  }
}

export function hyperband(options: Options, { spec }: Setting): Scheduler {
  const iterations = spec.budget.iterations ?? options.minIterations;
  return {
    pace: (trial) => ({ at: bracketOf(trial, options, iterations).rungs, checkpoint: true, barrier: true }),
    judge(member, mark, field) {
      if (mark?.value === undefined) return PROCEED;
      const { first, end } = bracketOf(member.spec.number, options, iterations);
      if (field.made < end && !field.complete) return HOLD;
      const cohort = field.members.filter((other) => other.spec.number >= first && other.spec.number < end);
      const arrived = cohort.every(
        ({ status }) =>
          hasEnded(status.phase) || Math.max(status.iteration, status.marks?.at(-1)?.iteration ?? 0) >= mark.iteration,
      );
      if (!arrived) return HOLD;
      const rung = rankAt(cohort, mark.iteration, signOf(spec));
      const places = Math.max(1, Math.floor(rung.length / options.reductionFactor));
      return rung.slice(0, places).some((entry) => entry.member === member) ? PROCEED : OUTPERFORMED;
    },
  };
}
