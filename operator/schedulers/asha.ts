import type { SchedulerSpec } from '../api/scheduler.ts';
import { hasEnded } from '../api/trial.ts';
import { type Field, type Member, OUTPERFORMED, PAUSE, PROCEED, type Scheduler, type Setting } from './contract.ts';
import { oncePerField, rankAt, rungs, signOf } from './ranking.ts';

// Li et al. 2020, "A System for Massively Parallel Hyperparameter Tuning".

type Options = NonNullable<SchedulerSpec['asha']>;

// Rungs run past any budget, so that raising `budget.iterations` reaches trials that already run.
const BEYOND_ANY_BUDGET = 1e9;

export function asha(options: Options, setting: Setting): Scheduler {
  const at = rungs(options.minIterations, options.reductionFactor, BEYOND_ANY_BUDGET);
  return {
    pace: () => ({ at, checkpoint: options.mode === 'Pause', barrier: false }),
    judge: (options.mode === 'Pause' ? promoting : stopping)(options.reductionFactor, signOf(setting.spec)),
  };
}

/** A trial goes on if it is in the top share of those that have reached its rung so far. */
function stopping(factor: number, sign: number): Scheduler['judge'] {
  return (_member, mark, field) => {
    if (mark?.value === undefined) return PROCEED;
    const rung = rankAt(field.members, mark.iteration, sign);
    const cutoff = rung[Math.max(1, Math.floor(rung.length / factor)) - 1]?.score ?? -Infinity;
    return sign * mark.value >= cutoff ? PROCEED : OUTPERFORMED;
  };
}

/** A trial waits at its rung until enough others have arrived to put it in the top share. */
function promoting(factor: number, sign: number): Scheduler['judge'] {
  const promoted = oncePerField((field, iteration) => {
    const rung = rankAt(field.members, iteration, sign);
    return new Set(rung.slice(0, Math.floor(rung.length / factor)).map((entry) => entry.member));
  });

  const waitsInVain = (member: Member, field: Field): boolean => {
    const mark = member.status.marks?.at(-1);
    if (mark?.value === undefined || mark.iteration <= (member.status.judged ?? 0)) return false;
    return !promoted(field, mark.iteration).has(member);
  };

  /** Undefined while a rung can still change. Then: who goes on, so that at least one model is trained in full. */
  const finalists = oncePerField((field): Member[] | undefined => {
    const open = field.members.filter((member) => !hasEnded(member.status.phase));
    if (!field.complete || !open.every((member) => waitsInVain(member, field))) return undefined;
    if (field.members.some((member) => member.status.phase === 'Succeeded')) return [];
    const highest = open.reduce((top, member) => Math.max(top, member.status.marks?.at(-1)?.iteration ?? 0), 0);
    return rankAt(open, highest, sign)
      .slice(0, 1)
      .map((entry) => entry.member);
  });

  return (member, mark, field) => {
    if (mark?.value === undefined || promoted(field, mark.iteration).has(member)) return PROCEED;
    const last = finalists(field, 0);
    if (last?.length === 0) return OUTPERFORMED;
    return last?.includes(member) ? PROCEED : PAUSE;
  };
}
