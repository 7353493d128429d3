import type { Cause } from '../../../reasons/table.ts';
import { signOf } from '../../api/objective.ts';
import type { Spec } from '../../api/spec.ts';
import { hasEnded, type Trial, type TrialStatus } from '../../api/trial.ts';
import { namedCheckpoint } from './checkpoints.ts';

type Facts = Pick<Spec, 'trainable' | 'objectives'>;

/** What would have let the trial's files hold the model that scored its value. */
function advice({ trainable }: Facts, { reason, peak }: TrialStatus, hasCheckpoints: boolean): string {
  if (hasCheckpoints) {
    if (peak) return 'Keep checkpoints.keepBest, and let the trainable save with every result that has the objective.';
    if (trainable.command && reason === 'Returned')
      return "Set budget.iterations to the script's length, or checkpoints.every to 1.";
    return 'Let the trainable save, and report the objective, at its last iteration.';
  }
  if (reason === 'StopRule') return 'For a goal, set onGoal: Finish. Otherwise train these parameters again.';
  if (reason === 'IterationsReached') return 'Let the script end by itself, within budget.iterations.';
  return 'Train these parameters again to get the model.';
}

/** Why the files of a trial may not hold the model that scored its value. Undefined when they do. */
export function modelWarning(
  spec: Facts,
  name: string,
  trial: Pick<Trial, 'spec' | 'status'>,
): Cause<'warning'> | undefined {
  const { status } = trial;
  const metric = spec.objectives?.[0]?.metric;
  if (status?.value === undefined || metric === undefined) return undefined;
  const scored = `${name} scored ${metric} = ${status.value}`;
  const checkpoint = namedCheckpoint(trial);
  if (checkpoint?.value === status.value) return undefined;

  if (status.checkpoints || (status.exportable && status.logDir)) {
    const fact = !checkpoint
      ? 'it has no checkpoint to take the model from'
      : checkpoint.value === undefined
        ? `its checkpoint is from iteration ${checkpoint.iteration}, where ${metric} was not reported`
        : `its checkpoint is from iteration ${checkpoint.iteration}, and scored ${checkpoint.value}`;
    return { reason: 'CheckpointBehind', message: `${scored}, but ${fact}. ${advice(spec, status, true)}` };
  }

  if (!spec.trainable.command || !status.logDir || !hasEnded(status.phase)) return undefined;
  if (status.interrupted) {
    const fact = `but its command did not run to its end (${status.reason}), so its folder may hold no model, or one from another iteration`;
    return { reason: 'ModelUnchecked', message: `${scored}, ${fact}. ${advice(spec, status, false)}` };
  }
  const [scoredAt = Infinity] = status.curve?.at(-1) ?? [];
  const further = status.iteration > scoredAt ? `from iteration ${scoredAt} to ${status.iteration}` : status.trainedOn;
  if (further) {
    const message =
      `${scored}, but its command trained on after it last reported ${metric}, ${further}. The model in its folder ` +
      'may be from that end. Let the script evaluate once more before it exits.';
    return { reason: 'ModelUnchecked', message };
  }
  const last = status.metrics?.[metric];
  if (!status.peak || last === status.value) return undefined;
  const message =
    `${scored} at iteration ${status.peak.iteration}, but ended with ${last}. The model in its folder scored ` +
    `${status.value} only if the script keeps its best one. If it saves its last one, use scope: last.`;
  return { reason: 'ModelUnchecked', message };
}

/** What Tunelet cannot know about the folder of a trial that has no checkpoint, although nothing shows a fault. */
export function folderNote(spec: Facts, name: string, status: TrialStatus | undefined): string | undefined {
  const [first] = spec.objectives;
  if (!first || status?.value === undefined || status.checkpoints) return undefined;
  if (!spec.trainable.command && status.reason !== 'Returned') {
    return `${name} was ended at a result (${status.reason}), so any code after its training loop has not run. To keep its model, save a checkpoint with each result.`;
  }
  const sign = signOf(first);
  const [iteration, best] = status.curve?.toSorted(([, a = 0], [, b = 0]) => sign * (b - a))[0] ?? [];
  if (best === undefined || sign * best <= sign * status.value) return undefined;
  return `${name} ended with ${first.metric} = ${status.value}, and had ${best} at iteration ${iteration}. If the script keeps its best model, that is not the one that was ranked: use scope: best.`;
}
