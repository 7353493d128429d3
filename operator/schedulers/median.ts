import type { SchedulerSpec } from '../api/scheduler.ts';
import { type Member, OUTPERFORMED, PROCEED, type Scheduler, type Setting } from './contract.ts';
import { signOf } from './ranking.ts';

// Golovin et al. 2017, "Google Vizier: A Service for Black-Box Optimization", the median stopping rule.

function scoresUpTo(member: Member, iteration: number, sign: number): number[] {
  return (member.status.curve ?? []).flatMap(([at = 0, value = 0]) => (at <= iteration ? [sign * value] : []));
}

function middle(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const half = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(half)] as number) + (sorted[Math.ceil(half)] as number)) / 2;
}

/** Stops a trial whose best value so far is worse than the median of the others' running averages at that iteration. */
export function median(options: NonNullable<SchedulerSpec['median']>, { spec }: Setting): Scheduler {
  const sign = signOf(spec);
  return {
    pace: () => ({ every: 1, from: options.minIterations, checkpoint: false, barrier: false }),
    judge(member, mark, field) {
      if (mark?.value === undefined) return PROCEED;
      const averages = field.members
        .filter((other) => other !== member && other.status.iteration >= mark.iteration)
        .map((other) => scoresUpTo(other, mark.iteration, sign))
        .filter((scores) => scores.length > 0)
        // Averaging the distances from the first keeps equal scores exactly equal.
        .map(([first = 0, ...rest]) => first + rest.reduce((sum, score) => sum + score - first, 0) / (rest.length + 1));
      if (averages.length < options.minTrials) return PROCEED;
      const best = Math.max(sign * mark.value, ...scoresUpTo(member, mark.iteration, sign));
      return best < middle(averages) ? OUTPERFORMED : PROCEED;
    },
  };
}
