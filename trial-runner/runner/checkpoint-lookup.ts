import { attemptDir, checkpointDir, type Position, trialDir } from '../protocol/layout.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import { inspect, type Manifest } from './manifest.ts';
import { OutcomeError, outcomeOf } from './outcomes.ts';
import { attemptsIn, checkpointsIn, isFolder, volumeKind } from './volume.ts';

// Finds checkpoints on a volume that may show another node's writes late.

export interface VolumeReader {
  settings: Settings;
  /** See `RunnerOptions.volume`. */
  volume: string | undefined;
  /** Waits that long. Throws when the attempt or task must end. */
  sleep(milliseconds: number): Promise<void>;
}

/** NFS can cache "no such file" for up to a minute. */
export const LAG_MILLISECONDS = { local: 300, network: 65_000, fuse: 65_000 };
export const SHARING_HINT = 'If it was written on another node, the volume is not shared: use a ReadWriteMany claim.';

export type CheckpointId = Position & { attempt: number };
export type OwnCheckpoint = CheckpointId & { dir: string; manifest: Manifest; change?: string };

export interface OwnLookup {
  newest?: OwnCheckpoint;
  /** The newer checkpoints that cannot be loaded. */
  damage: { dir: string; problem: string }[];
}

export const compareIds = (a: CheckpointId, b: CheckpointId): number =>
  a.attempt - b.attempt || a.iteration - b.iteration || (a.part ?? 0) - (b.part ?? 0);

/** Repeats `read` until `isEnough` accepts its result, or until the volume's lag has passed. */
async function readWithRetry<T>(reader: VolumeReader, read: () => T, isEnough: (seen: T) => boolean): Promise<T> {
  let seen = read();
  if (isEnough(seen)) return seen;
  const deadline = performance.now() + LAG_MILLISECONDS[volumeKind(reader.settings.root)];
  for (let wait = 50; !isEnough(seen) && performance.now() < deadline; wait = Math.min(2 * wait, 2000)) {
    await reader.sleep(wait);
    seen = read();
  }
  return seen;
}

export async function requireCheckpoint(reader: VolumeReader, dir: string): Promise<Manifest> {
  const seen = await readWithRetry(
    reader,
    () => inspect(dir, reader.volume),
    ({ state }) => state === 'valid',
  );
  if (seen.state === 'valid') return seen.manifest;
  const hint = seen.state === 'absent' ? ` ${SHARING_HINT}` : '';
  throw new OutcomeError(
    outcomeOf('CheckpointMissing', `The checkpoint ${dir} cannot be loaded: ${seen.problem}.${hint}`),
  );
}

/** The attempts that this one may continue from, newest first. */
export function earlierAttempts(root: string, assignment: Assignment): number[] {
  const since = assignment.restore?.sinceAttempt ?? 0;
  if (since >= assignment.attempt) return [];
  const all = attemptsIn(trialDir(root, assignment.trial));
  return all.filter((attempt) => attempt >= since && attempt < assignment.attempt);
}

/** The trial's own newest valid checkpoint that is visible now, and is older than `before`. */
export function scanOwn(
  { settings, volume }: VolumeReader,
  assignment: Assignment,
  { expected, before }: { expected?: CheckpointId; before?: CheckpointId },
): OwnLookup {
  const { root } = settings;
  const { trial } = assignment;
  const damage: OwnLookup['damage'] = [];
  for (const attempt of earlierAttempts(root, assignment)) {
    for (const position of checkpointsIn(attemptDir(root, trial, attempt))) {
      const id = { attempt, ...position };
      if (before && compareIds(id, before) >= 0) continue;
      const dir = checkpointDir(root, { trial, ...id });
      const seen = inspect(dir, volume);
      if (seen.state === 'valid')
        return { newest: { ...id, dir, manifest: seen.manifest, change: seen.change }, damage };
      // An interrupted save is not damage, because nothing has relied on it.
      const isExpected = expected && compareIds(id, expected) === 0;
      if (seen.state === 'damaged' || isExpected) damage.push({ dir, problem: seen.problem });
    }
  }
  return { damage };
}

/** The trial's own newest valid checkpoint. Waits for the one that the engine expects, if that is not visible yet. */
export async function findOwnCheckpoint(reader: VolumeReader, assignment: Assignment): Promise<OwnLookup> {
  const { expect, restore, trial } = assignment;
  const expected = expect && expect.attempt >= (restore?.sinceAttempt ?? 0) ? expect : undefined;
  const isNewEnough = ({ newest }: OwnLookup): boolean =>
    !expected || (newest !== undefined && compareIds(newest, expected) >= 0);
  const found = await readWithRetry(reader, () => scanOwn(reader, assignment, { expected }), isNewEnough);
  if (!expected || isNewEnough(found)) return found;
  const dir = checkpointDir(reader.settings.root, { trial, ...expected });
  if (isFolder(dir)) return found;
  if (!found.newest) {
    const restart = 'To train without it, create it as an empty folder, and run `tunelet retry`.';
    throw new OutcomeError(outcomeOf('CheckpointMissing', `The checkpoint ${dir} is gone. ${SHARING_HINT} ${restart}`));
  }
  return { ...found, damage: [...found.damage, { dir, problem: 'there is no such folder' }] };
}
