import { signOf } from '../api/objective.ts';
import { earnedMarks, hasEnded, type Mark, undecidedMark } from '../api/trial.ts';
import {
  CONTINUE,
  type ExperimentView,
  type OptionsOf,
  PAUSE,
  type Scheduler,
  type SchedulerSetup,
  type TrialView,
} from './contract.ts';
import { outperformedAtRung } from './outperformed.ts';
import { BEYOND_ANY_BUDGET, Rungs, rungIterations } from './rungs.ts';

// Li et al. 2020, "A System for Massively Parallel Hyperparameter Tuning".

type Rule = Omit<Scheduler, 'decisionPoints'>;

export function asha(options: OptionsOf<'asha'>, setup: SchedulerSetup): Scheduler {
  const at = rungIterations(options.minIterations, options.reductionFactor, BEYOND_ANY_BUDGET);
  const pauses = options.mode === 'Pause';
  return {
    decisionPoints: () => ({ at, checkpoint: pauses, barrier: false }),
    ...(pauses ? promoting : stopping)(options.reductionFactor, setup),
  };
}

/** A trial continues if it is in the top share of those that have reached its rung so far, or ties with that share. */
function stopping(factor: number, { objectives: [objective] }: SchedulerSetup): Rule {
  const sign = signOf(objective);
  const rungs = new Rungs(sign);
  return {
    update(before, after) {
      const trial = after ?? before;
      if (trial) rungs.update(trial.spec.number, earnedMarks(before?.status), earnedMarks(after?.status));
    },
    decide(trial, mark) {
      if (mark?.value === undefined) return CONTINUE;
      const { iteration } = mark;
      const rung = rungs.at(iteration);
      const places = Math.max(1, Math.floor(rung.size / factor));
      const own = { trial: trial.spec.number, score: sign * mark.value };
      if (own.score >= (rung.at(places - 1)?.score ?? -Infinity)) return CONTINUE;
      return outperformedAtRung(objective, { iteration, rung, places }, own);
    },
  };
}

/** The mark at which the trial waits for a promotion, as a list of one or none. */
function waitingAt(trial: TrialView | undefined): Mark[] {
  const mark = trial && !hasEnded(trial.status.phase) ? undecidedMark(trial.status) : undefined;
  return mark?.value === undefined ? [] : [mark];
}

/** A trial is paused at its rung until enough others have arrived to put it in the top share. */
function promoting(factor: number, { objectives: [objective] }: SchedulerSetup): Rule {
  const sign = signOf(objective);
  const rungs = new Rungs(sign);
  const waiting = new Rungs(sign);
  /** Trials that wait at a rung with no value, which never stops one. */
  const unranked = new Set<number>();
  const counts = { training: 0, succeeded: 0 };
  const placesAt = (iteration: number): number => Math.floor(rungs.at(iteration).size / factor);

  function count(trial: TrialView | undefined, change: 1 | -1): void {
    if (trial?.status.phase === 'Succeeded') counts.succeeded += change;
    if (trial && !hasEnded(trial.status.phase) && waitingAt(trial).length === 0) counts.training += change;
  }

  function* promotable(): Generator<number> {
    for (const iteration of waiting.iterations) {
      for (const entry of waiting.at(iteration)) {
        if (rungs.at(iteration).rankOf(entry) >= placesAt(iteration)) break;
        yield entry.trial;
      }
    }
  }

  /** No rung can change any more, since every trial has finished or waits outside the top share. */
  const rungsAreFinal = (experiment: ExperimentView): boolean =>
    experiment.allCreated && counts.training === 0 && promotable().next().done === true;

  /** The best of the highest rung. It continues at the end if no model has been trained in full. */
  const finalist = (): number | undefined => waiting.at(waiting.iterations[0] ?? 0).at(0)?.trial;

  return {
    update(before, after) {
      const trial = after ?? before;
      if (!trial) return;
      rungs.update(trial.spec.number, earnedMarks(before?.status), earnedMarks(after?.status));
      waiting.update(trial.spec.number, waitingAt(before), waitingAt(after));
      if (after && undecidedMark(after.status) && !hasEnded(after.status.phase) && waitingAt(after).length === 0)
        unranked.add(trial.spec.number);
      else unranked.delete(trial.spec.number);
      count(before, -1);
      count(after, 1);
    },
    *reconsider(experiment) {
      yield* unranked;
      if (!rungsAreFinal(experiment)) return yield* promotable();
      for (const iteration of waiting.iterations) for (const { trial } of waiting.at(iteration)) yield trial;
    },
    decide(trial, mark, experiment) {
      if (mark?.value === undefined) return CONTINUE;
      const { iteration } = mark;
      const [rung, places] = [rungs.at(iteration), placesAt(iteration)];
      const own = { trial: trial.spec.number, score: sign * mark.value };
      if (rung.rankOf(own) < places) return CONTINUE;
      if (!rungsAreFinal(experiment)) return PAUSE;
      if (counts.succeeded > 0) return outperformedAtRung(objective, { iteration, rung, places }, own);
      return finalist() === own.trial ? CONTINUE : PAUSE;
    },
  };
}
