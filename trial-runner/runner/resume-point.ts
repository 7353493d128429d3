import { checkpointDir } from '../protocol/layout.ts';
import type { Report, Schedule } from '../protocol/notices.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import {
  earlierAttempts,
  findOwnCheckpoint,
  type OwnCheckpoint,
  requireCheckpoint,
  type VolumeReader,
} from './checkpoint-lookup.ts';
import { type FinalReport, readFinalReport } from './final-report.ts';
import type { CheckpointToLoad, Loaded } from './host-lease.ts';
import { inspect } from './manifest.ts';
import type { Notifier } from './notifier.ts';
import { type Immutable, needsMark, newProgress, type Progress, pointOf, withMark } from './progress.ts';
import { type Rescue, readRescue } from './rescue.ts';
import { isFolder } from './volume.ts';

/** Where an attempt starts. An immutable value. */
export interface ResumePoint {
  readonly progress: Progress;
  readonly schedule: Immutable<Schedule>;
  /** The checkpoint to load, and the config that it was trained with. Absent for a start from scratch. */
  readonly load?: { readonly dir: string; readonly config: string };
  /** The attempt that wrote that checkpoint, if it is this trial's own. */
  readonly writtenBy?: number;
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
  const { iteration, totalSeconds } = (rescue ?? from).progress;
  if (!rescue) return from.load && { ...from.load, iteration, totalSeconds };
  return { dir: rescue.dir, config, iteration: iteration + 1, totalSeconds: totalSeconds + rescue.result.seconds };
}

function fromOwnCheckpoint(settings: Settings, assignment: Assignment, own: OwnCheckpoint): ResumePoint {
  const { attempt, dir, manifest } = own;
  const { canSave, canExport, ...saved } = manifest.progress;
  // A mark is recorded after its checkpoint, so the manifest does not have it.
  const progress = needsMark(saved, assignment.pace) ? withMark(saved, attempt, assignment.pace) : saved;
  const checkpoints = [pointOf(progress, attempt)];
  // The engine may not know about the peak's checkpoint, and would then prune it.
  const { peak } = progress;
  if (peak && settings.checkpoints.atPeak && peak.iteration < progress.iteration) {
    const peakDir = checkpointDir(settings.root, { trial: assignment.trial, ...peak });
    if (inspect(peakDir).state === 'valid') checkpoints.unshift(peak);
  }
  const { schedule, config } = manifest;
  return { progress, schedule, load: { dir, config }, writtenBy: attempt, checkpoints, canSave, canExport };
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
    const message = `${name} continues from ${instead}, and skips these damaged checkpoints: ${damage.join('; ')}`;
    notifier.warn({ trial, reason: 'CheckpointDamaged', message });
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
