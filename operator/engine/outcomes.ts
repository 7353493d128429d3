import type { Outcome } from '../../trial-runner/protocol/notices.ts';
import { traitsOf } from '../api/scheduler.ts';
import { announce, warn } from './notes.ts';
import type { State, TrialRecord } from './state.ts';
import { nextAttempt, setPhase } from './transitions.ts';

const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 30_000;
const FIRST_VOLUME_WAIT_MS = 15_000;
const LONGEST_VOLUME_WAIT_MS = 1_800_000;
/** After this many attempts in a row without a step, the experiment is shown as stalled. */
const SETBACKS_TO_STALL = 3;
const BRISK_SECONDS = 1;

/** The failure policy: what becomes of a trial whose current attempt has ended. */
export function conclude(state: State, record: TrialRecord, { kind, reason, message }: Outcome): void {
  record.hold = undefined;
  state.obstacles.delete(record.name);
  switch (kind) {
    case 'Completed':
      state.failures.run = 0;
      state.brisk = (record.status.seconds ?? 0) < BRISK_SECONDS;
      setPhase(state, record, 'Succeeded', reason, message);
      // The budget may have been raised while this outcome was on its way.
      if (reason === 'IterationsReached' && hasRoom(state, record)) state.review = true;
      return;
    case 'Paused':
      setPhase(state, record, 'Paused', reason, message);
      return;
    case 'Stopped':
      stop(state, record, reason);
      return;
    case 'Diverged':
      diverge(state, record, message);
      return;
    case 'Disrupted':
      retry(state, record, reason, message);
      return;
    case 'Crashed':
      if (reason === 'VolumeFull' || reason === 'VolumeReadOnly') {
        awaitVolume(state, record, reason, message);
        return;
      }
      record.status.failures = (record.status.failures ?? 0) + 1;
      if (record.status.failures > state.spec.budget.retries) fail(state, record, reason, message);
      else retry(state, record, reason, message);
      if (reason === 'CheckpointMissing') suspectVolume(state, record, message);
      return;
    case 'Broken':
      fail(state, record, reason, message);
  }
}

/** Ends a trial early. One that diverged and found no donor has failed, but has not crashed. */
export function stop(state: State, record: TrialRecord, reason: string): void {
  state.obstacles.delete(record.name);
  if (record.status.reason === 'Diverged') {
    setPhase(state, record, 'Failed', 'Diverged', record.status.message);
    return;
  }
  if (reason === 'Outperformed') state.failures.run = 0;
  setPhase(state, record, 'Stopped', reason);
  if (hasRoom(state, record)) state.review = true;
}

function diverge(state: State, record: TrialRecord, message: string | undefined): void {
  const { status } = record;
  if (!status.peak) Object.assign(status, { value: undefined, values: undefined });
  if (status.marks) status.judged = Math.max(status.judged ?? 0, status.marks.at(-1)?.iteration ?? 0);
  setPhase(state, record, traitsOf(state.spec.scheduler).population ? 'Paused' : 'Failed', 'Diverged', message);
}

function retry(state: State, record: TrialRecord, reason: string, message: string | undefined): void {
  nextAttempt(state, record, reason, message);
  if (state.ending || state.spec.suspend) return;
  const { setbacks } = record;
  record.notBefore = state.now + (setbacks && Math.min(LONGEST_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (setbacks - 1)));
  record.setbacks++;
  const text = `${record.name} starts again: ${message ?? reason}`;
  announce(state, 'Warning', reason, text);
  if (record.setbacks >= SETBACKS_TO_STALL) state.obstacles.set(record.name, { reason, message: text, blocks: false });
}

/** The trial is not to blame, and a person has to act. Each try may train for a while in vain, so they grow rare. */
function awaitVolume(state: State, record: TrialRecord, reason: string, message: string | undefined): void {
  nextAttempt(state, record, reason, message);
  record.volumeWaitMs = Math.min(LONGEST_VOLUME_WAIT_MS, 2 * (record.volumeWaitMs ?? FIRST_VOLUME_WAIT_MS / 2));
  record.notBefore = state.now + record.volumeWaitMs;
  const text = `${record.name} tries again in ${record.volumeWaitMs / 1000} s: ${message ?? reason}`;
  announce(state, 'Warning', reason, text);
  state.obstacles.set(record.name, { reason, message: text, blocks: false });
}

function fail(state: State, record: TrialRecord, reason: string, message: string | undefined): void {
  setPhase(state, record, 'Failed', reason, message);
  countFailure(state, record);
  announce(state, 'Warning', reason, `${record.name} failed: ${message ?? reason}`);
}

export function countFailure(state: State, record: TrialRecord): void {
  const { failures } = state;
  failures.total++;
  failures.last = record;
  if (record.spec.number < failures.forgiven) return;
  failures.run++;
  if (record.status.reason === 'CannotCheckpoint' && traitsOf(state.spec.scheduler).needsCheckpoints)
    failures.fatal = record;
}

function suspectVolume(state: State, record: TrialRecord, detail: string | undefined): void {
  const message =
    `${record.name} cannot see a checkpoint that was committed. ` +
    `Check that every node mounts the same volume (ReadWriteMany). ${detail ?? ''}`;
  const cause = { reason: 'VolumeNotShared', message: message.trim() };
  warn(state, cause);
  if (record.status.phase === 'Pending') state.obstacles.set(record.name, { ...cause, blocks: false });
}

/** Whether an ended trial was ended by a limit that no longer applies to it. */
export function hasRoom({ settings }: State, { status }: TrialRecord): boolean {
  const resumable = status.checkpoints !== undefined;
  switch (status.phase === 'Failed' ? undefined : status.reason) {
    case 'IterationsReached':
      return resumable && status.iteration < (settings.iterations ?? Infinity);
    case 'TrialDuration':
      return resumable && (status.seconds ?? 0) + 1 < (settings.trialSeconds ?? Infinity);
    case 'DurationReached':
    case 'TooManyFailures':
    case 'CannotCheckpoint':
    case 'SearchFailed':
      return true;
    default:
      return false;
  }
}
