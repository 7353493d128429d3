import type { Outcome } from '../protocol/notices.ts';
import type { VolumeReader } from './checkpoint-lookup.ts';
import { hungLoad, mayBeFailedLoad } from './failed-load.ts';
import { clip, OutcomeError, outcomeOf } from './outcomes.ts';
import { pointBefore, type ResumePoint } from './resume-point.ts';
import { keepSkipped } from './retention.ts';
import type { AttemptContext, Training } from './training.ts';

/** If this many fail, the cause is hardly in the checkpoints. */
const MOST_LOADS = 8;
const QUOTE_LENGTH = 600;
/** An import that raises another error, such as a GPU's driver or a download, may work the next time. */
const PASSING_IMPORT_ERROR =
  /^(?!ImportError|ModuleNotFound|SyntaxError|IndentationError|NameError|NotUnder)\w+Error: /;

interface FailedLoad {
  dir: string;
  outcome: Outcome;
}

const dirOf = (point: ResumePoint): string => point.rescue?.dir ?? point.load?.dir ?? '';

/** The newest point whose load has not hung. A hang ends its attempt, so only a later one can skip that checkpoint. */
function withoutHungLoads(newest: ResumePoint, reader: VolumeReader, { assignment }: AttemptContext) {
  const failed: FailedLoad[] = [];
  for (let from: ResumePoint | undefined = newest; from; from = pointBefore(reader, assignment, from)) {
    const outcome = hungLoad(from, reader.settings, assignment);
    if (!outcome) return { from, failed };
    failed.push({ dir: dirOf(from), outcome });
  }
  return { from: newest, failed: [] };
}

function warn({ runner, assignment }: AttemptContext, fact: string, { message = '' }: Outcome): void {
  const text = `${assignment.name} ${fact} The error was: ${clip(message, QUOTE_LENGTH)}`;
  runner.notifier.warn({ trial: assignment.trial, reason: 'CheckpointDamaged', message: text });
}

/**
 * Trains from a resume point, or from an earlier one if the trainable cannot load it. If it can load none, the attempt
 * ends with the first error, and never starts from scratch. `trainingFrom` makes the attempt's current Training.
 */
export async function trainFrom(
  newest: ResumePoint,
  context: AttemptContext,
  reader: VolumeReader,
  trainingFrom: (point: ResumePoint, onLoaded?: () => void) => Training,
): Promise<Outcome> {
  const { runner, assignment, control, lease } = context;
  const { from: first, failed } = withoutHungLoads(newest, reader, context);
  let firstError: OutcomeError | undefined;
  for (let from = first; ; ) {
    const dir = dirOf(from);
    for (const each of failed) keepSkipped(each.dir, each.outcome.message ?? each.outcome.reason);
    const training = trainingFrom(from, () => {
      const fact = `continues from ${dir}, since it could not load ${failed.map((each) => each.dir).join(' and ')}. Those files are kept.`;
      if (failed[0]) warn(context, fact, failed[0].outcome);
    });
    try {
      return await training.run();
    } catch (error) {
      if (!(error instanceof OutcomeError) || training.hasLoaded || control.halt || lease.killed) throw error;
      const { outcome } = error;
      // The same code has trained this trial.
      if (outcome.reason === 'LoadError' && from.checkpoints.length > 0 && PASSING_IMPORT_ERROR.test(error.message))
        throw new OutcomeError(outcomeOf('TrainableError', error.message));
      if (!firstError && !mayBeFailedLoad(outcome, from, runner.settings, assignment)) throw error;
      firstError ??= error;
      failed.push({ dir, outcome });
      const before = failed.length < MOST_LOADS ? pointBefore(reader, assignment, from) : undefined;
      if (!before) {
        if (first.checkpoints.length === 0) warn(context, `could not load ${dir}, which another trial saved.`, outcome);
        if (from !== first) trainingFrom(first);
        throw firstError;
      }
      await lease.close();
      from = before;
    }
  }
}
