import { checkpointDir } from '../../../trial-runner/protocol/layout.ts';
import type { Report } from '../../../trial-runner/protocol/notices.ts';
import type { Assignment, Retention, Settings } from '../../../trial-runner/protocol/orders.ts';
import { compareIds } from '../../../trial-runner/runner/checkpoint-lookup.ts';
import { withMarks, withPassedPoints } from '../../../trial-runner/runner/marks.ts';
import { checkpointOf, newProgress, type Progress, positionOf } from '../../../trial-runner/runner/progress.ts';
import { earlierCheckpoints } from '../../../trial-runner/runner/resume-point.ts';
import { checkPrune, checkResumePoint } from '../invariants/book-keeping.ts';
import { type Checkpoint, ROOT, type World } from '../world.ts';
import type { Step } from './trainable.ts';

/** Where an attempt starts. */
export interface ResumePoint {
  progress: Progress;
  steps: Step[];
  checkpoints: Report['checkpoints'];
  /** The checkpoint to load. */
  path?: string;
  canSave?: boolean;
}

export function pathOf({ trial, attempt, progress }: Checkpoint): string {
  return checkpointDir(ROOT, { trial, attempt, ...positionOf(progress) });
}

/** False when another worker has created the attempt's folder already. */
export function claimFolder({ attempts }: World, { trial, attempt }: Assignment): boolean {
  const folders = attempts.get(trial) ?? new Map();
  if (folders.has(attempt)) return false;
  attempts.set(trial, folders.set(attempt, undefined));
  return true;
}

/** The earlier attempts with the current parameters, newest first. */
function predecessors({ attempts }: World, { trial, attempt, restore }: Assignment): number[] {
  const all = [...(attempts.get(trial)?.keys() ?? [])];
  return all.filter((other) => other < attempt && other >= (restore?.sinceAttempt ?? 0)).sort((a, b) => b - a);
}

function newestOwn(world: World, assignment: Assignment): Checkpoint | undefined {
  for (const attempt of predecessors(world, assignment)) {
    // An attempt saves in the order of its iterations.
    for (const saved of [...world.checkpoints.values()].reverse()) {
      if (saved.trial !== assignment.trial || saved.attempt !== attempt) continue;
      if (!saved.isDamaged) return saved;
      saved.skippedBy ??= assignment.attempt;
    }
  }
  return undefined;
}

/** The final report of an earlier attempt that completed the trial, when the engine never received it. */
export function lostCompletion(world: World, settings: Settings, assignment: Assignment): Report | undefined {
  const { trial } = assignment;
  const since = newestOwn(world, assignment)?.attempt ?? 0;
  const final = predecessors(world, assignment)
    .filter((attempt) => attempt >= since)
    .map((attempt) => world.attempts.get(trial)?.get(attempt))
    .find((stored) => stored && !stored.report.blank);
  if (final?.report.outcome?.kind !== 'Completed') return undefined;
  const { outcome, iteration, checkpoints } = final.report;
  if (outcome.reason === 'IterationsReached' && iteration < (settings.iterations ?? Infinity)) return undefined;
  if (outcome.reason === 'TrialDuration' && final.trialSeconds < (settings.trialSeconds ?? Infinity)) return undefined;
  const exists = checkpoints.filter((id) => world.checkpoints.has(checkpointDir(ROOT, { trial, ...id })));
  return { ...final.report, checkpoints: exists };
}

/** Undefined when the donor's checkpoint is gone. */
export function findResumePoint(world: World, settings: Settings, assignment: Assignment): ResumePoint | undefined {
  const { trial, restore, pace } = assignment;
  const own = newestOwn(world, assignment);
  const donor = restore && world.checkpoints.get(restore.checkpoint);
  checkResumePoint(world, assignment, own, donor);
  if (!own) {
    if (restore && !donor) return undefined;
    const progress = newProgress(settings, donor?.progress);
    return { progress, steps: donor?.steps ?? [], checkpoints: [], path: restore?.checkpoint };
  }
  // A mark follows its checkpoint, so the checkpoint lacks it.
  const progress = withMarks(withPassedPoints(own.progress, settings, assignment), settings, own.attempt, pace);
  const earlier = earlierCheckpoints(progress, settings).flatMap(
    (id) => world.checkpoints.get(checkpointDir(ROOT, { trial, ...id })) ?? [],
  );
  const checkpoints = [...earlier, own].map((saved) => checkpointOf(saved.progress, saved.attempt));
  return { progress, steps: own.steps, checkpoints, path: pathOf(own), canSave: true };
}

export function prune(world: World, retentions: Retention[]): void {
  const byTrial = new Map(retentions.map((retention) => [retention.trial, retention]));
  const paths = [...world.checkpoints].flatMap(([path, { trial, attempt, progress, skippedBy }]) => {
    const retention = byTrial.get(trial);
    if (!retention || skippedBy !== undefined) return [];
    const id = { attempt, ...positionOf(progress) };
    const isKept = compareIds(id, retention.upTo) > 0 || retention.keep.some((kept) => compareIds(kept, id) === 0);
    return isKept ? [] : [path];
  });
  checkPrune(world, paths);
  for (const path of paths) world.checkpoints.delete(path);
}
