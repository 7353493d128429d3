import type { Best } from '../../../operator/api/experiment.ts';
import type { AttemptTruth, Result } from '../history.ts';
import { GRACE_MS, LAST_SAVE_GRACE_MS } from '../runner/halts.ts';
import { behaviourOf, isCommand, offersCheckpoint, type Step } from '../runner/trainable.ts';
import { invariant, type World } from '../world.ts';
import type { Finished } from './results.ts';

// The model that a user downloads scored the value that was shown, or else there is a warning. The truth is what the
// weights on the volume score.

export const hasWarning = ({ experiment }: World, reason: string): boolean =>
  experiment.status?.warnings?.some((warning) => warning.reason === reason) ?? false;

/** A fault ended the attempt, or a step or a save took longer than docs/progress.md allows. */
function wasCutShort({ cutShort }: AttemptTruth): boolean {
  if (typeof cutShort !== 'object') return cutShort !== undefined;
  const { stage, milliseconds, longestStepMs } = cutShort;
  return milliseconds >= (stage === 'save' ? LAST_SAVE_GRACE_MS : Math.max(GRACE_MS, 3 * longestStepMs));
}

/** Why the weights that scored the trial's value could not be kept. Undefined if they could. */
function causeOfLoss(world: World, { status }: Finished, results: Result[] = []): string | undefined {
  const { experiment } = world;
  const behaviour = behaviourOf(experiment.spec);
  const source = results.findLast(({ steps }) => steps.at(-1)?.score === status.value);
  if (!source) return undefined;
  const { steps, by } = source;
  if (world.checkpoints.values().some((saved) => saved.isDamaged && saved.steps === steps)) return 'it was damaged';
  if (behaviour.cannotSave) return 'the class cannot save';
  if ((behaviour.kind ?? 'class') !== 'class' && !offersCheckpoint(behaviour, steps))
    return 'that result offered no checkpoint';
  if (status.peak && !experiment.spec.checkpoints.keepBest) return 'checkpoints.keepBest is off';
  if (wasCutShort(by) || !by.acknowledged) return 'its attempt was cut short, or its last report was lost';
  if (steps.length > (by.ranOnAfter ?? Infinity))
    return 'a command is not asked to save once it runs on after its budget';
  if (status.peak) return undefined;
  if (!experiment.spec.checkpoints.atEnd) return 'checkpoints.atEnd is off';
  if (by.steps.length > steps.length) return 'it trained on without reporting the objective';
  return by.exited && by.savesTooSlowly ? 'the command exited, and saves too slowly to save in case' : undefined;
}

/** Gives the last step of the weights in the best checkpoint. */
function checkCheckpoint(world: World, best: Best): Step | undefined {
  const step = world.checkpoints.get(best.checkpoint ?? '')?.steps.at(-1);
  invariant(step || !best.checkpoint, () => `the best checkpoint ${best.checkpoint} does not exist`);
  const shown = `${best.checkpointValue} at iteration ${best.checkpointIteration}`;
  const truth = `${step?.hasObjective ? step.score : undefined} at iteration ${step?.iteration}`;
  invariant(shown === truth, () => `the best checkpoint is said to score ${shown}, and it scores ${truth}`);
  invariant(!best.model || world.exported === best.checkpoint, () => `the model is that of ${world.exported}`);
  return step;
}

/** A command with no checkpoint leaves its model in its own folder. */
function checkFolder(world: World, { spec, status }: Finished): void {
  const steps = world.folders.get(spec.number) ?? [];
  const [last, scored] = [steps.at(-1), steps.findLast(({ hasObjective }) => hasObjective)];
  // Training that follows the last score goes unnoticed while it stays inside that iteration.
  const score = last?.iteration === scored?.iteration ? scored?.score : last?.score;
  const warned = hasWarning(world, 'ModelUnchecked');
  invariant(
    warned || score === status.value,
    () => `the model in the folder of trial ${spec.number} scores ${score}, not ${status.value}, with no warning`,
  );
  const isInDoubt = world.history.attempts.some(
    ({ trial, exited, acknowledged }) => trial === spec.number && !(exited && acknowledged),
  );
  invariant(
    !warned || score !== status.value || isInDoubt,
    () => `ModelUnchecked is false: the command of trial ${spec.number} ran to its end, and saved the right model`,
  );
}

export function checkWinner(world: World): void {
  const { spec, status } = world.experiment;
  const trials = [...world.trials.values()] as Finished[];
  const results = Map.groupBy(world.history.results, ({ trial }) => trial);
  // Any trial could have been the best.
  for (const trial of trials) {
    const { value, checkpoint = '' } = trial.status;
    if (value === undefined || world.history.deleted.has(trial.spec.number)) continue;
    const score = world.checkpoints.get(checkpoint)?.steps.at(-1)?.score;
    invariant(
      score === value || causeOfLoss(world, trial, results.get(trial.spec.number)),
      () =>
        `the checkpoint of trial ${trial.spec.number} scores ${score}, not ${value}, although it could have been saved`,
    );
  }

  const best = status?.best;
  const winner = trials.find(({ metadata }) => metadata.name === best?.trial);
  if (!best || !winner) return;
  const step = checkCheckpoint(world, best);
  if (status.phase !== 'Succeeded') return;
  const behaviour = behaviourOf(spec);
  const exports = (behaviour.kind ?? 'class') === 'class';
  const warned = hasWarning(world, 'CheckpointBehind');
  // A function or a command without a checkpoint has no exported model to warn about.
  invariant(
    step ? warned === (step.score !== best.value) : warned || !exports,
    () =>
      `CheckpointBehind is ${warned ? 'false' : 'missing'}: the value is ${best.value}, and the checkpoint scores ${step?.score}`,
  );
  // A trial that becomes the best by a deletion after the end is not exported.
  const mayLackModel = hasWarning(world, 'ExportFailed') || world.history.deleted.size > 0;
  invariant(!step || !exports || best.model || mayLackModel, () => 'no model was exported');
  if (isCommand(behaviour) && !step && !warned) checkFolder(world, winner);
  else invariant(!hasWarning(world, 'ModelUnchecked'), () => 'ModelUnchecked is false: no folder holds the model');
}
