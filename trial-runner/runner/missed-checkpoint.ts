import type { Assignment } from '../protocol/orders.ts';
import type { Checkpointer } from './checkpointer.ts';
import type { RunnerContext } from './context.ts';
import { hasUsedBudget } from './marks.ts';
import { OutcomeError, outcomeOf } from './outcomes.ts';
import type { Progress } from './progress.ts';

/** How far past a decision point a trainable that has never saved gets a warning, and where it fails. */
const WARN_AFTER = 25;
const FAIL_AT = { iteration: 100, timesThePoint: 10 };

/**
 * The scheduler needs a checkpoint for a decision point, and the latest result gave none. A function or a command
 * trains on to its next offer. Throws when none can be expected.
 */
export function checkMissedCheckpoint(
  { runner, assignment }: { runner: RunnerContext; assignment: Assignment },
  checkpointer: Pick<Checkpointer, 'whyNotSaved' | 'mayOfferLater' | 'canSave' | 'isPlainCommand'>,
  progress: Progress,
  hasCompleted: boolean,
): void {
  const { iteration } = progress;
  const { at, from = 1, every = 1 } = assignment.pace ?? {};
  const point = at?.[0] ?? Math.ceil(from / every) * every;
  const problem = `The scheduler needs a checkpoint from iteration ${point} on, but ${checkpointer.whyNotSaved(progress)}.`;
  const message = `${problem} Save the model's state, or use a scheduler that only stops.`;
  if (checkpointer.mayOfferLater) {
    if (checkpointer.canSave || assignment.restore) return;
    // A trial that ends at its decision point has no later iteration that could need the checkpoint.
    // One that ends early, as at the goal, may only have been short of its first offer.
    const isWholeRun = progress.finish
      ? progress.finish.reason === 'Returned'
      : hasUsedBudget(progress, runner.settings);
    const limit = hasCompleted && isWholeRun ? point + 1 : Math.max(FAIL_AT.iteration, FAIL_AT.timesThePoint * point);
    if (iteration < limit) {
      const isSuspect = iteration - point >= (checkpointer.isPlainCommand || hasCompleted ? 1 : WARN_AFTER);
      const fact = hasCompleted ? 'ended before it offered' : 'trains on, and fails unless it offers';
      const warning = `${assignment.name} ${fact} a checkpoint. ${message}`;
      if (isSuspect)
        runner.notifier.warn({ trial: assignment.trial, reason: 'CannotCheckpoint', message: warning }, 'missed');
      return;
    }
  }
  throw new OutcomeError(outcomeOf('CannotCheckpoint', message));
}
