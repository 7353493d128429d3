import { attemptDir, checkpointDir, trialDir } from '../protocol/layout.ts';
import type { Report, Schedule } from '../protocol/notices.ts';
import { type Assignment, isDecisionPoint, type Settings } from '../protocol/orders.ts';
import { readFinalReport } from './final-report.ts';
import { inspect, type Manifest } from './manifest.ts';
import { Ending } from './outcomes.ts';
import { addMark, newProgress, type Progress, pointOf } from './progress.ts';
import { type Rescue, readRescue } from './rescue.ts';
import { isFolder, numberedFolders, volumeKind } from './volume.ts';

/** Where an attempt starts. */
export interface Origin {
  progress: Progress;
  schedule: Schedule;
  /** The folder to load, and the config that it was trained with. */
  source?: { dir: string; config: string };
  /** The attempt that wrote `source`, when that is this trial's own. */
  adoptedFrom?: number;
  checkpoints: Report['checkpoints'];
  rescue?: Rescue;
  /** A predecessor's last report, when that completed the trial and nobody heard. */
  completed?: Report;
}

export interface Search {
  settings: Settings;
  assignment: Assignment;
  volume: string | undefined;
  warn(reason: string, message: string): void;
  /** Waits that long. Throws when the attempt is told to end. */
  pause(milliseconds: number): Promise<void>;
}

/** NFS remembers for up to a minute that a file was not there. */
const LAG_MILLISECONDS = { local: 300, network: 65_000, fuse: 65_000 };
const SHARING_HINT = 'If it was written on another node, the volume is not shared: use a ReadWriteMany claim.';

type Id = { attempt: number; iteration: number };
type Found = Id & { dir: string; manifest: Manifest };

export const compareIds = (a: Id, b: Id): number => a.attempt - b.attempt || a.iteration - b.iteration;

async function patiently<T>(search: Pick<Search, 'settings' | 'pause'>, look: () => T, found: (seen: T) => boolean) {
  let seen = look();
  if (found(seen)) return seen;
  const deadline = performance.now() + LAG_MILLISECONDS[volumeKind(search.settings.root)];
  for (let wait = 50; !found(seen) && performance.now() < deadline; wait = Math.min(2 * wait, 2000)) {
    await search.pause(wait);
    seen = look();
  }
  return seen;
}

export async function requireCheckpoint(
  search: Pick<Search, 'settings' | 'volume' | 'pause'>,
  dir: string,
): Promise<Manifest> {
  const seen = await patiently(
    search,
    () => inspect(dir, search.volume),
    ({ state }) => state === 'sound',
  );
  if (seen.state === 'sound') return seen.manifest;
  const hint = seen.state === 'absent' ? ` ${SHARING_HINT}` : '';
  throw new Ending('Crashed', 'CheckpointMissing', `The checkpoint ${dir} cannot be loaded: ${seen.fault}.${hint}`);
}

/** Newest first. */
function earlierAttempts({ settings, assignment }: Search): number[] {
  const since = assignment.restore?.sinceAttempt ?? 0;
  if (since >= assignment.attempt) return [];
  const all = numberedFolders(trialDir(settings.root, assignment.trial), 'attempt');
  return all.filter((attempt) => attempt >= since && attempt < assignment.attempt);
}

function newestOwn(search: Search, expect: Id | undefined): { found?: Found; faults: string[] } {
  const { root } = search.settings;
  const { trial } = search.assignment;
  const faults: string[] = [];
  for (const attempt of earlierAttempts(search)) {
    for (const iteration of numberedFolders(attemptDir(root, trial, attempt), 'checkpoint')) {
      const id = { attempt, iteration };
      const dir = checkpointDir(root, { trial, ...id });
      const seen = inspect(dir, search.volume);
      if (seen.state === 'sound') return { found: { ...id, dir, manifest: seen.manifest }, faults };
      // A save that was cut short was never in force, so nothing is lost with it.
      if (seen.state === 'damaged' || (expect && compareIds(id, expect) === 0)) faults.push(`${dir}: ${seen.fault}`);
    }
  }
  return { faults };
}

async function adopt(search: Search): Promise<Found | undefined> {
  const { settings, assignment } = search;
  const known = assignment.expect;
  const expect = known && known.attempt >= (assignment.restore?.sinceAttempt ?? 0) ? known : undefined;
  const meets = (found?: Id): boolean => !expect || (found !== undefined && compareIds(found, expect) >= 0);
  const { found, faults } = await patiently(
    search,
    () => newestOwn(search, expect),
    (seen) => meets(seen.found),
  );
  if (expect && !meets(found)) {
    const dir = checkpointDir(settings.root, { trial: assignment.trial, ...expect });
    if (!isFolder(dir)) {
      if (!found) throw new Ending('Crashed', 'CheckpointMissing', `The checkpoint ${dir} is gone. ${SHARING_HINT}`);
      faults.push(`${dir}: there is no such folder`);
    }
  }
  if (faults.length > 0) {
    const instead = found?.dir ?? assignment.restore?.checkpoint ?? settings.checkpoints.from ?? 'the beginning';
    search.warn('CheckpointDamaged', `${assignment.name} goes on from ${instead}, past damage in ${faults.join('; ')}`);
  }
  return found;
}

function fromOwn({ settings, assignment }: Search, { attempt, dir, manifest }: Found): Origin {
  const { progress, schedule, config } = manifest;
  // A mark follows its checkpoint, so the manifest lacks it.
  if (isDecisionPoint(assignment.pace, progress.iteration)) addMark(progress, attempt, assignment.pace);
  const checkpoints = [pointOf(progress, attempt)];
  // The engine may never have heard of the peak's checkpoint, and would then prune it.
  const { peak } = progress;
  if (peak && settings.checkpoints.atPeak && peak.iteration < progress.iteration) {
    const peakDir = checkpointDir(settings.root, { trial: assignment.trial, ...peak });
    if (inspect(peakDir).state === 'sound') checkpoints.unshift(peak);
  }
  return { progress, schedule, source: { dir, config }, adoptedFrom: attempt, checkpoints };
}

async function fromOutside(search: Search): Promise<Origin> {
  const { settings, assignment } = search;
  const dir = assignment.restore?.checkpoint ?? settings.checkpoints.from;
  const manifest = dir === undefined ? undefined : await requireCheckpoint(search, dir);
  // `checkpoints.from` gives weights only: the trial still counts from 0.
  const donor = assignment.restore && manifest;
  const progress = newProgress(settings, donor?.progress);
  const before = donor?.schedule.filter(({ iteration }) => iteration < progress.iteration) ?? [];
  const schedule = [...before, { iteration: progress.iteration, parameters: assignment.parameters }];
  const source = dir !== undefined && manifest ? { dir, config: manifest.config } : undefined;
  return { progress, schedule, source, checkpoints: [] };
}

function unheardCompletion(search: Search, attempts: number[]): Report | undefined {
  const { root, iterations = Infinity, trialSeconds = Infinity } = search.settings;
  const { trial } = search.assignment;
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

/** Whether it led to the trial's end with no objective. Going on from it would end the same way, mended code or not. */
function isDeadEnd(search: Search, { attempt, manifest }: Found): boolean {
  if (manifest.progress.curve.seen > 0 || search.settings.objectives.length === 0) return false;
  const reasonOf = (later: number): string | undefined =>
    readFinalReport(search.settings.root, search.assignment.trial, later)?.report.outcome.reason;
  return earlierAttempts(search).some((later) => later >= attempt && reasonOf(later) === 'ObjectiveMissing');
}

export async function findOrigin(search: Search): Promise<Origin> {
  const { settings, assignment } = search;
  const newest = await adopt(search);
  const own = newest && isDeadEnd(search, newest) ? undefined : newest;
  const attempts = earlierAttempts(search).filter((attempt) => attempt >= (own?.attempt ?? 0));
  const completed = unheardCompletion(search, attempts);
  if (completed) return { progress: newProgress(settings), schedule: [], checkpoints: [], completed };

  const origin = own ? fromOwn(search, own) : await fromOutside(search);
  for (const attempt of attempts) origin.rescue ??= await readRescue(settings, assignment, attempt, origin.progress);
  return origin;
}
