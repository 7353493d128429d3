import { checkpointDir } from '../../../trial-runner/protocol/layout.ts';
import type { Report } from '../../../trial-runner/protocol/notices.ts';
import type { Assignment, Retention, Settings } from '../../../trial-runner/protocol/orders.ts';
import { needsMark, newProgress, type Progress, pointOf, withMark } from '../../../trial-runner/runner/progress.ts';
import { checkPrune, checkResumePoint } from '../invariants/book-keeping.ts';
import { type Checkpoint, ROOT, type World } from '../world.ts';

/** Where an attempt starts. */
export interface ResumePoint {
  progress: Progress;
  scores: number[];
  checkpoints: Report['checkpoints'];
  /** The checkpoint to load, and whether it is the trial's own. */
  path?: string;
  own: boolean;
  canSave?: boolean;
  canExport?: boolean;
}

export function pathOf({ trial, attempt, progress }: Checkpoint): string {
  return checkpointDir(ROOT, { trial, attempt, iteration: progress.iteration });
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
    const saved = [...world.checkpoints.values()].findLast(
      (checkpoint) => checkpoint.trial === assignment.trial && checkpoint.attempt === attempt,
    );
    if (saved) return saved;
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
    return { progress, scores: donor?.scores ?? [], checkpoints: [], path: restore?.checkpoint, own: false };
  }
  let { progress } = own;
  // A mark follows its checkpoint, so the checkpoint lacks it.
  if (needsMark(progress, pace)) progress = withMark(progress, own.attempt, pace);
  const checkpoints = [pointOf(progress, own.attempt)];
  const { peak } = progress;
  const peakIsEarlier = peak && settings.checkpoints.atPeak && peak.iteration < progress.iteration;
  if (peakIsEarlier && world.checkpoints.has(checkpointDir(ROOT, { trial, ...peak }))) checkpoints.unshift(peak);
  return { progress, scores: own.scores, checkpoints, path: pathOf(own), own: true, canSave: true, canExport: true };
}

export function prune(world: World, retentions: Retention[]): void {
  const byTrial = new Map(retentions.map((retention) => [retention.trial, retention]));
  const paths = [...world.checkpoints].flatMap(([path, { trial, attempt, progress }]) => {
    const retention = byTrial.get(trial);
    if (!retention) return [];
    const newer = (attempt - retention.upTo.attempt || progress.iteration - retention.upTo.iteration) > 0;
    const kept = retention.keep.some((id) => id.attempt === attempt && id.iteration === progress.iteration);
    return newer || kept ? [] : [path];
  });
  checkPrune(world, paths);
  for (const path of paths) world.checkpoints.delete(path);
}
