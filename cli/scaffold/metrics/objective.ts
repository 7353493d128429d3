import type { Candidate, Criterion, Script } from '../script.ts';
import { matching } from './criterion.ts';
import { clockKind, splitOf, wordsOf } from './names.ts';

export interface Choice {
  /** Undefined when the user has to pick one. */
  objective?: Candidate;
  /** The names to pick from, most likely first. */
  others: string[];
  note?: string;
}

const SPLIT_POINTS = { validation: 40, test: 30, unknown: 10, training: 0 };

function points({ metric, mode, split, isStated, progress, counter }: Candidate): number {
  return (
    (mode ? 100 : 0) +
    SPLIT_POINTS[split ?? 'unknown'] +
    (isStated ? 8 : 0) +
    (splitOf(metric) ? 4 : 0) +
    // The order in which scores are found differs between the source and a run, so it must not decide.
    (/loss/i.test(metric) ? 2 : 0) +
    (progress ? 1 : 0) +
    (counter ? 0.5 : 0) +
    // In reinforcement learning, this is the score.
    (/return|reward/i.test(metric) ? 15 : 0) -
    (/(top|acc|prec)[-_@]?5/i.test(metric) ? 7 : 0)
  );
}

export const byRank = (a: Candidate, b: Candidate): number => points(b) - points(a);

/** The most likely objective first. */
export function rank(candidates: Candidate[], criterion: Criterion | undefined): Candidate[] {
  const own = criterion ? matching(candidates, criterion) : [];
  const tier = (it: Candidate): number => (own.includes(it) ? 0 : it.isPartial && !it.isStated ? 2 : 1);
  return candidates
    .toSorted((a, b) => tier(a) - tier(b) || byRank(a, b))
    .map((it) => (own.includes(it) ? { ...it, mode: it.mode ?? criterion?.mode } : it));
}

/** A counter, a setting, or a heading such as timm's `Train: 3`. */
const isNoScore = ({ metric, mode }: Candidate): boolean =>
  Boolean(clockKind(metric)) ||
  /^(done|checkpoint|should_checkpoint|lr|learning.rate)$/i.test(metric) ||
  (!mode && /^train(ing)?$/i.test(metric));

/** An episode's return counts too, since reinforcement learning holds no data out. */
export const isHeldOut = (it: Candidate | undefined): boolean =>
  it?.split === 'validation' || it?.split === 'test' || /return|reward/i.test(it?.metric ?? '');

/** Whole scores, if there are any. Otherwise every number that may be one, with the doubt about it. */
function offered(ranked: Candidate[]): string[] {
  const whole = ranked.filter(({ isPartial, isStated }) => !isPartial || isStated);
  const scores = whole.filter(({ mode, split }) => mode || split);
  const partial = ranked.filter((it) => it.mode && !whole.includes(it) && !wordsOf(it.metric).includes('best'));
  const names = [
    ...(scores.length > 0 ? scores : whole).map(({ metric }) => metric),
    ...(scores.some(isHeldOut) ? [] : partial).map(({ metric }) => `${metric} (may be only one batch or one term)`),
  ];
  return [...new Set(names)].slice(0, 8);
}

/** `isObserved` says that the candidates come from a run. */
export function chooseObjective(
  candidates: Candidate[],
  { form, validates, hasHeldOutData, criterion }: Script,
  isObserved: boolean,
): Choice {
  const ranked = rank(
    candidates.filter((it) => !isNoScore(it)),
    criterion,
  );
  const others = offered(ranked);
  const [best, second] = ranked.filter(({ isPartial, isStated }) => !isPartial || isStated);
  if (!best) return { others };
  if (!best.mode) return { objective: form !== 'command' && !second ? best : undefined, others };
  if (isHeldOut(best)) return { objective: best, others };
  // The script has a better score than this one, which was not found.
  const hasBetter =
    validates ||
    (hasHeldOutData && /loss/i.test(best.metric)) ||
    ranked.some(({ split, mode }) => mode && split !== undefined && split !== 'training');
  if (hasBetter && (best.split === 'training' || !isObserved)) return { others };
  const doubt =
    best.split === 'training' ? 'is measured on the training data' : hasBetter && 'may not be the validation score';
  return { objective: best, others, note: doubt ? `check spec.objectives: ${best.metric} ${doubt}` : undefined };
}
