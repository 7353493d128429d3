import { checkpointDir, type Position } from '../protocol/layout.ts';
import type { Report, Schedule } from '../protocol/notices.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import {
  type CheckpointId,
  compareIds,
  earlierAttempts,
  findOwnCheckpoint,
  type OwnCheckpoint,
  requireCheckpoint,
  scanOwn,
  type VolumeReader,
} from './checkpoint-lookup.ts';
import { type FinalReport, readFinalReport } from './final-report.ts';
import type { CheckpointToLoad, Loaded } from './host-lease.ts';
import { inspect } from './manifest.ts';
import { withMarks, withPassedPoints } from './marks.ts';
import type { Notifier } from './notifier.ts';
import { checkpointOf, type Immutable, newProgress, type Progress, resultCount } from './progress.ts';
import { type Rescue, readRescue } from './rescue.ts';
import { keepSkipped } from './retention.ts';
import { isFolder } from './volume.ts';

/** Where an attempt starts. An immutable value. */
export interface ResumePoint {
  readonly progress: Progress;
  readonly schedule: Immutable<Schedule>;
  /** The checkpoint to load, and the config that it was trained with. Absent for a start from scratch. */
  readonly load?: { readonly dir: string; readonly config: string };
  /** The trial's own checkpoints that this attempt must continue to report. */
  readonly checkpoints: Immutable<Report['checkpoints']>;
  readonly canSave?: boolean;
  readonly canExport?: boolean;
  /** A later state than `progress`, which a class can resume from instead. */
  readonly rescue?: Rescue;
}

/** An earlier attempt completed the trial, but the engine never received that report. Nothing is left to train. */
export interface AlreadyCompleted {
  readonly completed: FinalReport['report'];
}

/** A rescue must be saved again as a real checkpoint, and only a class can save what it has just loaded. */
export function usableRescue(from: ResumePoint, kind: Loaded['kind']): Rescue | undefined {
  return kind === 'class' ? from.rescue : undefined;
}

/** What a trainable of this kind loads first. `config` is the trial's own. */
export function checkpointToLoad(
  from: ResumePoint,
  kind: Loaded['kind'],
  config: string,
): CheckpointToLoad | undefined {
  const rescue = usableRescue(from, kind);
  const { progress } = rescue ?? from;
  const { totalSeconds } = progress;
  // A class or a function counts its own steps, as under Ray. A command continues from its clock.
  const iteration = kind === 'command' ? progress.iteration : resultCount(progress);
  if (!rescue) return from.load && { ...from.load, iteration, totalSeconds };
  return { dir: rescue.dir, config, iteration: iteration + 1, totalSeconds: totalSeconds + rescue.result.seconds };
}

/**
 * The checkpoints before this progress that the engine needs, and may never have heard of: the peak's, and in a
 * population that of the decision point before, at which others may still wait for a donor. Oldest first.
 */
export function earlierCheckpoints(progress: Progress, { checkpoints, population }: Settings): CheckpointId[] {
  const isEarlier = ({ iteration, part }: Position): boolean =>
    iteration !== progress.iteration || part !== progress.part;
  const atMarks = progress.marks.map(({ attempt, iteration, at }) => ({ attempt, ...(at ?? { iteration }) }));
  const peak = checkpoints.atPeak && progress.peak && isEarlier(progress.peak) ? progress.peak : undefined;
  const donated = population ? atMarks.findLast(isEarlier) : undefined;
  const found = [peak, peak && donated && compareIds(peak, donated) === 0 ? undefined : donated];
  return found.filter((id) => id !== undefined).sort(compareIds);
}

function fromOwnCheckpoint(settings: Settings, assignment: Assignment, own: OwnCheckpoint): ResumePoint {
  const { attempt, dir, manifest } = own;
  const { canSave, canExport, ...saved } = manifest.progress;
  // A mark is recorded after its checkpoint, so the manifest does not have it.
  const progress = withMarks(withPassedPoints(saved, settings, assignment), settings, attempt, assignment.pace);
  const earlier = earlierCheckpoints(progress, settings).flatMap((id) => {
    const seen = inspect(checkpointDir(settings.root, { trial: assignment.trial, ...id }));
    return seen.state === 'valid' ? [checkpointOf(seen.manifest.progress, id.attempt)] : [];
  });
  const checkpoints = [...earlier, checkpointOf(progress, attempt)];
  const { schedule, config } = manifest;
  return { progress, schedule, load: { dir, config }, checkpoints, canSave, canExport };
}

/** From a donor's checkpoint, from `checkpoints.from`, or from scratch. */
async function fromOutside(reader: VolumeReader, assignment: Assignment): Promise<ResumePoint> {
  const { settings } = reader;
  const dir = assignment.restore?.checkpoint ?? settings.checkpoints.from;
  const manifest = dir === undefined ? undefined : await requireCheckpoint(reader, dir);
  // `checkpoints.from` gives weights only: the trial still counts from 0.
  const donor = assignment.restore && manifest;
  const progress = newProgress(settings, donor?.progress);
  const before = donor?.schedule.filter(({ iteration }) => iteration < progress.iteration) ?? [];
  const schedule = [...before, { iteration: progress.iteration, parameters: assignment.parameters }];
  const load = dir !== undefined && manifest ? { dir, config: manifest.config } : undefined;
  return { progress, schedule, load, checkpoints: [] };
}

/** The latest final report of these attempts, if it completed the trial under today's budget. */
function earlierCompletion(settings: Settings, trial: number, attempts: number[]): FinalReport['report'] | undefined {
  const { root, iterations = Infinity, trialSeconds = Infinity } = settings;
  for (const attempt of attempts) {
    const stored = readFinalReport(root, trial, attempt);
    if (!stored || stored.report.blank) continue;
    const { outcome, iteration, checkpoints } = stored.report;
    if (outcome.kind !== 'Completed') return undefined;
    if (outcome.reason === 'IterationsReached' && iteration < iterations) return undefined;
    if (outcome.reason === 'TrialDuration' && stored.trialSeconds < trialSeconds) return undefined;
    return {
      ...stored.report,
      checkpoints: checkpoints.filter((id) => isFolder(checkpointDir(root, { trial, ...id }))),
    };
  }
  return undefined;
}

/**
 * Whether the trial reached its end from this checkpoint without ever reporting its objective. Resuming from it would
 * fail in the same way, even after the user has fixed the code.
 */
function isDeadEnd(settings: Settings, assignment: Assignment, { attempt, manifest }: OwnCheckpoint): boolean {
  if (manifest.progress.curve.seen > 0 || settings.objectives.length === 0) return false;
  const reasonOf = (later: number): string | undefined =>
    readFinalReport(settings.root, assignment.trial, later)?.report.outcome.reason;
  const attempts = earlierAttempts(settings.root, assignment);
  return attempts.some((later) => later >= attempt && reasonOf(later) === 'ObjectiveMissing');
}

export async function findResumePoint(
  reader: VolumeReader,
  assignment: Assignment,
  notifier: Pick<Notifier, 'warn'>,
): Promise<ResumePoint | AlreadyCompleted> {
  const { settings } = reader;
  const { trial, name } = assignment;
  const { newest, damage } = await findOwnCheckpoint(reader, assignment);
  if (damage.length > 0) {
    const instead = newest?.dir ?? assignment.restore?.checkpoint ?? settings.checkpoints.from ?? 'the beginning';
    const skipped = damage.map(({ dir, problem }) => `${dir}: ${problem}`).join('; ');
    const message = `${name} continues from ${instead}, and skips these damaged checkpoints: ${skipped}`;
    notifier.warn({ trial, reason: 'CheckpointDamaged', message });
    for (const { dir, problem } of damage) keepSkipped(dir, problem);
  }
  if (newest?.change) {
    const message =
      `${name} continues from ${newest.dir}, which changed after its save had ended: ${newest.change}. ` +
      'If it was written in the background and cut short, it may be incomplete. Let the save wait for its files.';
    notifier.warn({ trial, reason: 'CheckpointChanged', message }, 'changed');
  }
  const own = newest && isDeadEnd(settings, assignment, newest) ? undefined : newest;
  const attempts = earlierAttempts(settings.root, assignment).filter((attempt) => attempt >= (own?.attempt ?? 0));
  const completed = earlierCompletion(settings, trial, attempts);
  if (completed) return { completed };

  const point = own ? fromOwnCheckpoint(settings, assignment, own) : await fromOutside(reader, assignment);
  for (const attempt of attempts) {
    const rescue = await readRescue(settings, assignment, attempt, point.progress);
    if (rescue) return { ...point, rescue };
  }
  return point;
}

/** What to try when the trainable cannot load this one: the same without its rescue, or its own checkpoint before. */
export function pointBefore(reader: VolumeReader, assignment: Assignment, from: ResumePoint): ResumePoint | undefined {
  if (from.rescue) return { ...from, rescue: undefined };
  const before = from.checkpoints.at(-1);
  if (!before) return undefined;
  const { newest, damage } = scanOwn(reader, assignment, { before });
  for (const { dir, problem } of damage) keepSkipped(dir, problem);
  return newest && fromOwnCheckpoint(reader.settings, assignment, newest);
}
