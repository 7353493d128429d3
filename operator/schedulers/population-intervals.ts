import { type Mark, markAt } from '../api/trial.ts';
import type { DecisionPoints, TrialView } from './contract.ts';
import { BEYOND_ANY_BUDGET } from './rungs.ts';

/** The iterations at which a population is compared. */
interface Intervals {
  points: Pick<DecisionPoints, 'at' | 'every' | 'from'>;
  /** The nearest such iteration on each side. */
  after(iteration: number): number;
  before(iteration: number): number;
}

interface Options {
  interval: number;
  burnIn: number;
  intervalGrowth?: number;
}

export function intervalsOf({ interval, burnIn, intervalGrowth }: Options): Intervals {
  const first = Math.max(1, Math.ceil(burnIn / interval)) * interval;
  if (intervalGrowth === undefined) {
    return {
      points: { every: interval, from: first },
      after: (iteration) => Math.max(first, (Math.floor(iteration / interval) + 1) * interval),
      before: (iteration) => iteration - interval,
    };
  }
  const at: number[] = [];
  for (let [point, gap] = [first, interval]; point < BEYOND_ANY_BUDGET; point += Math.round(gap)) {
    at.push(point);
    gap *= intervalGrowth;
  }
  return {
    points: { at },
    after: (iteration) => at.find((point) => point > iteration) ?? Infinity,
    before: (iteration) => at.findLast((point) => point < iteration) ?? 0,
  };
}

/** What the weights of that mark scored at the decision point `start`. After an exploit there, they were the donor's. */
export function valueAtStart(
  member: TrialView,
  mark: Mark,
  start: number,
  byName: ReadonlyMap<string, TrialView>,
): number | undefined {
  const exploit = member.status.exploits?.findLast(({ attempt }) => attempt <= mark.attempt);
  const startedFrom = exploit?.donorIteration === start ? byName.get(exploit.donor) : member;
  return startedFrom && markAt(startedFrom.status, start)?.value;
}
