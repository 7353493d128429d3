import { exactIterationAt } from '../protocol/clock.ts';
import { REPORT_BOUNDS } from '../protocol/notices.ts';
import type { Assignment, DecisionPoints, Settings } from '../protocol/orders.ts';
import { type Progress, positionOf } from './progress.ts';

// A mark is a trial's value at a decision point. A point is first passed, and then reported as a mark.

/** The latest decision points after one iteration and up to another, in order. */
function pointsBetween(points: DecisionPoints | undefined, after: number, upTo: number): number[] {
  const found = points?.at?.filter((point) => point > after && point <= upTo) ?? [];
  const every = points?.every;
  if (every === undefined) return found;
  const first = Math.max(after + 1, points?.from ?? 1, upTo - every * REPORT_BOUNDS.marks + 1);
  for (let point = Math.ceil(first / every) * every; point <= upTo; point += every) found.push(point);
  return found;
}

/** Notes the decision points that the latest result has reached or passed. */
export function withPassedPoints(
  progress: Progress,
  { progress: clock, objectives }: Settings,
  { pace, judged }: Pick<Assignment, 'pace' | 'judged'>,
): Progress {
  const { iteration, reached = iteration - 1, marks } = progress;
  // A training loss may move the clock long before the validation that belongs to the same epoch.
  if (reached >= iteration || (clock && objectives.length > 0 && progress.unscored)) return progress;
  // A script that resumes from its own file would give the earlier points the value of a later one.
  const passed = pointsBetween(pace, Math.max(reached, marks.at(-1)?.iteration ?? 0, clock ? judged : 0), iteration);
  if (passed.length === 0) return { ...progress, reached: iteration };
  const scoped = progress.values[0] ?? undefined;
  const value = pace?.latest && scoped !== undefined ? progress.curve.latest?.[1] : scoped;
  const scoredAt = clock && progress.clock !== undefined ? exactIterationAt(clock, progress.clock) : 0;
  const added = passed.map((point) => ({
    iteration: point,
    ...(value !== undefined && { value }),
    ...(scoredAt > point && { scoredAt }),
  }));
  const pending = [...(progress.pending ?? []), ...added].slice(-REPORT_BOUNDS.marks);
  return { ...progress, reached: iteration, pending };
}

/** Whether the trial has used up `budget.iterations`. */
export function hasUsedBudget(
  { iteration, reached = iteration }: Progress,
  { iterations = Infinity, trainable }: Settings,
): boolean {
  // An Optuna objective still has to return its value after its last step.
  return (reached >= iterations && !trainable.style) || iteration > iterations;
}

/** Reports the pending decision points as marks. The same progress if there are none. */
export function withMarks(progress: Progress, settings: Settings, attempt: number, points?: DecisionPoints): Progress {
  if (!progress.pending) return progress;
  const at = positionOf(progress);
  // A finished trial's mark could reach the engine before its outcome, and others at the barrier would depend on that race.
  const isSafe = ({ iteration }: { iteration: number }): boolean =>
    !points?.barrier ||
    (!progress.finish && (!hasUsedBudget(progress, settings) || iteration >= (settings.iterations ?? 0)));
  const added = progress.pending
    .filter(isSafe)
    .map((point) => ({ attempt, ...point, ...((at.part || at.iteration !== point.iteration) && { at }) }));
  return { ...progress, pending: undefined, marks: [...progress.marks, ...added].slice(-REPORT_BOUNDS.marks) };
}

/** Whether the trial has not trained since it reported its latest mark. */
export function isAtLastMark({ marks, iteration, part }: Progress): boolean {
  const last = marks.at(-1);
  return last !== undefined && (last.at ?? last).iteration === iteration && last.at?.part === part;
}
