import { signOf } from '../api/objective.ts';
import { CONTINUE, type OptionsOf, type Scheduler, type SchedulerSetup } from './contract.ts';
import { formatPair, outperformed } from './outperformed.ts';
import { RunningAverages } from './running-averages.ts';

// Golovin et al. 2017, "Google Vizier: A Service for Black-Box Optimization", the median stopping rule.

/** Stops a trial whose best value so far is worse than the median of the others' running averages at that iteration. */
export function median(options: OptionsOf<'median'>, { objectives: [objective] }: SchedulerSetup): Scheduler {
  const sign = signOf(objective);
  const averages = new RunningAverages(sign);
  return {
    decisionPoints: () => ({ every: 1, from: options.minIterations, checkpoint: false, barrier: false }),
    update: (before, after) => averages.update(before?.status, after?.status),
    decide({ status }, mark) {
      if (mark?.value === undefined) return CONTINUE;
      const { iteration } = mark;
      const all = averages.at(iteration);
      // The index holds this trial's own average too, which has to be skipped.
      const own = averages.of(status, iteration);
      const others = all.size - (own === undefined ? 0 : 1);
      if (others < options.minTrials) return CONTINUE;
      const otherAt = (rank: number): number => (all.at(rank) >= (own ?? Infinity) ? all.at(rank + 1) : all.at(rank));
      const cutoff = (otherAt(Math.floor((others - 1) / 2)) + otherAt(Math.ceil((others - 1) / 2))) / 2;

      const scores = (status.curve ?? []).flatMap(([at = 0, value = 0]) =>
        at > 0 && at <= iteration ? [sign * value] : [],
      );
      const best = Math.max(sign * mark.value, ...scores);
      if (!(best < cutoff)) return CONTINUE;
      const rank = others + 1 - all.countBelow(best) + (own !== undefined && own < best ? 1 : 0);
      const [value, limit] = formatPair(sign * best, sign * cutoff);
      return outperformed(
        `At iteration ${iteration}, its best ${objective?.metric} of ${value} ranked ${rank} of ${others + 1}, ` +
          `compared with the other trials' running averages. The cut-off was their median, ${limit}.`,
      );
    },
  };
}
