import { checkpointDir } from '../../../trial-runner/protocol/layout.ts';
import { REPORT_BOUNDS, type Report } from '../../../trial-runner/protocol/notices.ts';
import { STATUS_BOUNDS } from '../../api/limits.ts';
import { signOf } from '../../api/objective.ts';
import type { Objective, Spec } from '../../api/spec.ts';
import {
  type CheckpointId,
  checkpointAt,
  isSameCheckpoint,
  isSinceExploit,
  type Trial,
  type TrialStatus,
} from '../../api/trial.ts';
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

const isLater = (a: CheckpointId, b: CheckpointId): boolean =>
  (a.iteration - b.iteration || (a.part ?? 0) - (b.part ?? 0)) > 0;

const isNewer = (a: CheckpointId, b: CheckpointId | undefined): boolean =>
  !b || a.attempt > b.attempt || (a.attempt === b.attempt && isLater(a, b));

export const idOf = ({ attempt, iteration, part }: CheckpointId): CheckpointId => ({
  attempt,
  iteration,
  ...(part && { part }),
});

/** The newest checkpoint that was saved with the trial's current parameters. */
export function ownCheckpoint({ spec, status }: TrialView): CheckpointId | undefined {
  const newest = status.checkpoints?.at(-1);
  return newest && isSinceExploit(spec, newest) ? idOf(newest) : undefined;
}

/** The latest of the best. */
function bestOf(checkpoints: Checkpoint[], objective: Objective | undefined): Checkpoint | undefined {
  const scoreOf = ({ value }: Checkpoint): number => (value === undefined ? -Infinity : signOf(objective) * value);
  return checkpoints.reduce<Checkpoint | undefined>(
    (best, other) => (best && scoreOf(best) > scoreOf(other) ? best : other),
    undefined,
  );
}

/** The checkpoint that scored the trial's value, or else the nearest one that was trained with the same parameters. */
function scoredCheckpoint({ spec, status }: TrialView, objective: Objective | undefined): Checkpoint | undefined {
  const { peak, value, checkpoints = [] } = status;
  const isBeforeExploit = peak && !isSinceExploit(spec, peak);
  // An attempt that was cut short while it saved its peak leaves that to the next, which scores it again.
  const usable = checkpoints.filter((kept) =>
    isBeforeExploit ? kept.attempt === peak.attempt || kept.value === peak.value : isSinceExploit(spec, kept),
  );
  if (peak) return usable.find((kept) => isSameCheckpoint(kept, peak)) ?? bestOf(usable, objective);
  return usable.findLast((kept) => kept.value === value) ?? usable.at(-1);
}

/** The entry of the checkpoint that `status.checkpoint` names. */
export function namedCheckpoint({ spec, status }: Pick<Trial, 'spec' | 'status'>): Checkpoint | undefined {
  return status?.checkpoints?.find((kept) =>
    status.checkpoint?.endsWith(checkpointDir('', { trial: spec.number, ...kept })),
  );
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

/** An attempt that trains from further back than the trial's newest checkpoint could not load those in between. */
export function withoutSkipped(trial: TrialView, { attempt, stepSeconds, checkpoints: reported }: Report): TrialView {
  // A full list may no longer have the one that it resumed from.
  if (stepSeconds === 0 || reported.length === REPORT_BOUNDS.checkpoints) return trial;
  const resumed = reported.findLast((checkpoint) => checkpoint.attempt < attempt);
  const { checkpoints = [] } = trial.status;
  const kept = checkpoints.filter(
    (listed) => listed.attempt >= attempt || !isSinceExploit(trial.spec, listed) || !isNewer(listed, resumed),
  );
  if (kept.length === checkpoints.length) return trial;
  return withStatus(trial, { checkpoints: kept.length > 0 ? kept : undefined, checkpoint: undefined });
}

/** Adds new checkpoints, drops those that the policy no longer keeps, and names the one that goes with the value. */
export function withCheckpoints(trial: TrialView, added: Checkpoint[], policy: KeepPolicy, root: string): TrialView {
  const { spec, status } = trial;
  let list = status.checkpoints ?? [];
  for (const checkpoint of added) {
    // An attempt that had to start further back replaces what earlier attempts saved beyond that point.
    const remains = (old: Checkpoint): boolean =>
      !isSinceExploit(spec, old) || isLater(checkpoint, old) || isSameCheckpoint(old, status.peak);
    list = [...list.filter(remains), checkpoint];
  }
  if (list.length === 0) return trial;
  const next = added.length > 0 ? withinPolicy(withStatus(trial, { checkpoints: list }), policy) : trial;
  return withNamedCheckpoint(next, policy, root);
}

/** Points `status.checkpoint` at the listed checkpoint that goes with the value. */
export function withNamedCheckpoint(trial: TrialView, { objectives }: KeepPolicy, root: string): TrialView {
  const scored = scoredCheckpoint(trial, objectives[0]);
  return withStatus(trial, { checkpoint: scored && checkpointDir(root, { trial: trial.spec.number, ...scored }) });
}

/** The same trial if the policy keeps all that it lists. */
export function withinPolicy(
  trial: TrialView,
  { checkpoints: { keep, keepBest }, objectives, mayDonate }: KeepPolicy,
): TrialView {
  const { checkpoints = [], marks = [], peak } = trial.status;
  if (checkpoints.length === 0) return trial;
  const [objective] = objectives;
  const wanted: (CheckpointId | undefined)[] = checkpoints.slice(-(keep || STATUS_BOUNDS.checkpoints / 2));
  if (!peak || keepBest) wanted.push(scoredCheckpoint(trial, objective));
  if (!peak && keepBest && objective) wanted.push(bestOf(checkpoints, objective));
  if (mayDonate) {
    // Several marks may share one checkpoint.
    const saved = marks.map(checkpointAt).filter((id, index, all) => !isSameCheckpoint(id, all[index - 1]));
    wanted.push(...saved.slice(-DONOR_MARKS));
  }
  const kept = checkpoints.filter((checkpoint) => wanted.some((other) => isSameCheckpoint(checkpoint, other)));
  return kept.length === checkpoints.length ? trial : withStatus(trial, { checkpoints: kept });
}
