import { checkpointDir } from '../../../trial-runner/protocol/layout.ts';
import { STATUS_BOUNDS } from '../../api/limits.ts';
import { signOf } from '../../api/objective.ts';
import type { Spec } from '../../api/spec.ts';
import { type CheckpointId, isSameCheckpoint, isSinceExploit, type TrialStatus } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { withStatus } from './transitions.ts';

// Which checkpoints a trial's status lists.

type Checkpoint = NonNullable<TrialStatus['checkpoints']>[number];

export interface KeepPolicy extends Pick<Spec, 'checkpoints' | 'objectives'> {
  /** The trial may yet be a donor. */
  mayDonate: boolean;
}

/** At a barrier, a donor that has reached its next decision point is still needed at the one before. */
const DONOR_MARKS = 2;

const isNewer = (a: CheckpointId, b: CheckpointId | undefined): boolean =>
  !b || a.attempt > b.attempt || (a.attempt === b.attempt && a.iteration > b.iteration);

export const idOf = ({ attempt, iteration }: CheckpointId): CheckpointId => ({ attempt, iteration });

/** The newest checkpoint that was saved with the trial's current parameters. */
export function ownCheckpoint({ spec, status }: TrialView): CheckpointId | undefined {
  const newest = status.checkpoints?.at(-1);
  return newest && isSinceExploit(spec, newest) ? idOf(newest) : undefined;
}

/** The checkpoint that goes with the trial's value. */
export function scoredCheckpoint(trial: TrialView): CheckpointId | undefined {
  const { peak, checkpoints } = trial.status;
  return peak ? checkpoints?.find((kept) => isSameCheckpoint(kept, peak)) : ownCheckpoint(trial);
}

/** The reported checkpoints that are newer than all that the trial lists. */
export function newCheckpoints({ spec, status }: TrialView, reported: Checkpoint[]): Checkpoint[] {
  const added: Checkpoint[] = [];
  for (const checkpoint of reported) {
    const newest = added.at(-1) ?? status.checkpoints?.at(-1);
    if (checkpoint.attempt <= spec.attempt && isNewer(checkpoint, newest)) added.push(checkpoint);
  }
  return added;
}

/** Adds new checkpoints, drops those that the policy no longer keeps, and names the one that goes with the value. */
export function withCheckpoints(trial: TrialView, added: Checkpoint[], policy: KeepPolicy, root: string): TrialView {
  const { spec, status } = trial;
  let list = status.checkpoints ?? [];
  for (const checkpoint of added) {
    // An attempt that had to start further back replaces what earlier attempts saved beyond that point.
    const remains = (old: Checkpoint): boolean =>
      !isSinceExploit(spec, old) || old.iteration < checkpoint.iteration || isSameCheckpoint(old, status.peak);
    list = [...list.filter(remains), checkpoint];
  }
  if (list.length === 0) return trial;
  const next = added.length > 0 ? withinPolicy(withStatus(trial, { checkpoints: list }), policy) : trial;
  const scored = scoredCheckpoint(next);
  return withStatus(next, { checkpoint: scored && checkpointDir(root, { trial: spec.number, ...scored }) });
}

/** The same trial if the policy keeps all that it lists. */
export function withinPolicy(
  trial: TrialView,
  { checkpoints: { keep, keepBest }, objectives, mayDonate }: KeepPolicy,
): TrialView {
  const { checkpoints = [], marks = [], peak } = trial.status;
  if (checkpoints.length === 0) return trial;
  const scoreOf = ({ value }: Checkpoint): number => (value === undefined ? -Infinity : signOf(objectives[0]) * value);
  const wanted: CheckpointId[] = checkpoints.slice(-(keep || STATUS_BOUNDS.checkpoints / 2));
  if (keepBest && objectives.length > 0) {
    wanted.push(peak ?? checkpoints.reduceRight((best, other) => (scoreOf(other) > scoreOf(best) ? other : best)));
  }
  if (mayDonate) wanted.push(...marks.slice(-DONOR_MARKS));
  const kept = checkpoints.filter((checkpoint) => wanted.some((other) => isSameCheckpoint(checkpoint, other)));
  return kept.length === checkpoints.length ? trial : withStatus(trial, { checkpoints: kept });
}
