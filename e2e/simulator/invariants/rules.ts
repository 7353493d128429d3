import type { SchedulerKind, SchedulerSpec } from '../../../operator/api/scheduler.ts';

// The rules of docs/schedulers.md, written a second time and as simply as possible. Higher scores are better.

/** A trial at a decision point. */
export interface Entrant {
  trial: number;
  /** Its value there, by the objective's scope. */
  score: number;
  best: number;
  average: number;
}

export interface Rule {
  /** What the others are compared by. */
  by: 'score' | 'average';
  continues(own: Entrant, others: Entrant[]): boolean;
  /** The trials that it waits for and compares with, as a range of numbers. By default it compares with all so far. */
  bracket?: Bracket;
  /** Once every trial exists, it may also let others continue. */
  promotesAtEnd?: boolean;
}

export interface Bracket {
  first: number;
  end: number;
  rungs: number[];
}

/** Algorithm 1 of Li et al. 2018: bracket s has ceil((sMax + 1) / (s + 1) * factor ** s) trials, and s rungs. */
function bracketOf(trial: number, options: NonNullable<SchedulerSpec['hyperband']>, iterations: number): Bracket {
  const { minIterations, reductionFactor: factor } = options;
  let sMax = 0;
  while (minIterations * factor ** (sMax + 1) <= iterations) sMax++;
  for (let first = 0, s = sMax; ; s = s === 0 ? sMax : s - 1) {
    const end = first + Math.ceil(((sMax + 1) * factor ** s) / (s + 1));
    const rungs = Array.from({ length: s }, (_, rung) => minIterations * factor ** (sMax - s + rung));
    if (trial < end) return { first, end, rungs };
    first = end;
  }
}

const countAhead = (own: Entrant, others: Entrant[]): number =>
  others.filter(({ score, trial }) => score > own.score || (score === own.score && trial < own.trial)).length;

const share = (others: Entrant[], factor: number): number => Math.floor((others.length + 1) / factor);

type Options = Required<SchedulerSpec>;

/** A scheduler needs no entry. Without one, only its single decisions go unchecked. */
const RULES: { [Kind in SchedulerKind]?: (options: Options[Kind], trial: number, firstBudget: number) => Rule } = {
  asha: ({ mode, reductionFactor }) => ({
    by: 'score',
    promotesAtEnd: mode === 'Pause',
    continues: (own, others) =>
      mode === 'Pause'
        ? countAhead(own, others) < share(others, reductionFactor)
        : others.filter(({ score }) => score > own.score).length < Math.max(1, share(others, reductionFactor)),
  }),
  hyperband: (options, trial, firstBudget) => ({
    by: 'score',
    bracket: bracketOf(trial, options, firstBudget),
    continues: (own, others) => countAhead(own, others) < Math.max(1, share(others, options.reductionFactor)),
  }),
  median: ({ minTrials }) => ({
    by: 'average',
    continues(own, others) {
      if (others.length < minTrials) return true;
      const sorted = others.map(({ average }) => average).sort((a, b) => a - b);
      const [low = 0, high = 0] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
      return own.best >= (low + high) / 2;
    },
  }),
};

export function ruleOf<Kind extends SchedulerKind>(
  kind: Kind,
  scheduler: SchedulerSpec,
  trial: number,
  firstBudget: number,
): Rule | undefined {
  return RULES[kind]?.(scheduler[kind] as Options[Kind], trial, firstBudget);
}
