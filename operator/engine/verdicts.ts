import { isDiverged, isSinceExploit, type Mark } from '../api/trial.ts';
import type { Field, Verdict } from '../schedulers/contract.ts';
import { allActiveHolds, isStuck, ownerOf } from './holds.ts';
import { announce } from './notes.ts';
import { stop } from './outcomes.ts';
import { parallelOf } from './settings.ts';
import { type Halt, hasCome, isAttemptStored, records, type State, type TrialRecord } from './state.ts';
import { isComplete } from './suggestions.ts';
import { exploit, SOON, touch } from './transitions.ts';

/** A trial keeps its GPU this long at a barrier. A longer wait costs more than a restart. */
const LONGEST_HOLD_MS = 60_000;

/** The decision point at which the trial still needs a verdict. */
export function openMark({ settings }: State, { spec, status }: TrialRecord): Mark | undefined {
  const mark = status.marks?.at(-1);
  const open = mark && mark.iteration > (status.judged ?? 0) && mark.iteration < (settings.iterations ?? Infinity);
  return open && isSinceExploit(spec, mark) ? mark : undefined;
}

/** Whether the trial would train if it had a slot. */
export function isRunnable(state: State, record: TrialRecord): boolean {
  return !record.hold && !isDiverged(record.status) && !openMark(state, record);
}

/** A halt may become harsher, but is never taken back: the runner may already have obeyed it. */
export function halt(record: TrialRecord, mode: Halt['mode'], reason: string): void {
  const { hold } = record;
  if (hold && (!hold.halt || (hold.halt.mode === 'pause' && mode !== 'pause'))) hold.halt = { mode, reason };
}

function fieldOf(state: State): Field {
  const parallel = parallelOf(state);
  const crowded = state.open.size > parallel;
  return {
    members: records(state),
    made: state.created,
    complete: isComplete(state),
    full: allActiveHolds(state).length >= parallel,
    isQueued(member) {
      const record = member as TrialRecord;
      if (record.hold) return isStuck(state, record.hold.worker);
      return crowded && state.open.has(record) && !isDiverged(record.status);
    },
  };
}

export function judge(state: State): void {
  const { scheduler } = state;
  if (!scheduler) return;
  const asking = [...state.open].filter(
    (record) => isAttemptStored(record) && !record.hold?.halt && (isDiverged(record.status) || openMark(state, record)),
  );
  if (asking.length === 0) return;
  // All verdicts come from one snapshot, before any is applied.
  const field = fieldOf(state);
  const verdicts = asking.map((record) => {
    const mark = isDiverged(record.status) ? undefined : openMark(state, record);
    return { record, mark, verdict: scheduler.judge(record, mark, field) };
  });
  for (const { record, mark, verdict } of verdicts) apply(state, record, mark, verdict);
}

function apply(state: State, record: TrialRecord, mark: Mark | undefined, verdict: Verdict): void {
  switch (verdict.kind) {
    case 'proceed':
      record.status.judged = mark?.iteration;
      if (record.hold) record.hold.heldSince = undefined;
      else state.rejudge = true;
      touch(state, record, SOON);
      return;
    case 'hold':
      if (record.hold) record.hold.heldSince ??= state.now;
      return;
    case 'pause':
      halt(record, 'pause', 'AwaitingTurn');
      return;
    case 'stop':
      if (record.hold) halt(record, 'stop', verdict.reason);
      else stop(state, record, verdict.reason);
      return;
    case 'exploit':
      exploit(state, record, verdict.donor, verdict.mark, verdict.parameters);
      announce(
        state,
        'Normal',
        'Exploit',
        `${record.name} goes on from iteration ${verdict.mark.iteration} of ${verdict.donor.name}.`,
      );
  }
}

/** Pauses trials that wait at a barrier, as far as others need their slots, or when they have waited too long. */
export function yieldSlots(state: State): void {
  const holds = allActiveHolds(state);
  const waiting = holds.filter((hold) => hold.heldSince !== undefined && !hold.halt && ownerOf(state, hold));
  if (waiting.length === 0) return;
  const leaving = holds.filter((hold) => hold.halt || !ownerOf(state, hold)).length;
  const queued = [...state.open].filter((record) => isRunnable(state, record)).length + (isComplete(state) ? 0 : 1);
  const stuck = holds.filter((hold) => isStuck(state, hold.worker)).length;
  let wanted = stuck + Math.max(0, queued - (parallelOf(state) - holds.length)) - leaving;
  for (const hold of waiting) {
    if (wanted-- > 0 || hasCome(state, (hold.heldSince ?? 0) + LONGEST_HOLD_MS)) {
      hold.halt = { mode: 'pause', reason: 'AwaitingOthers' };
    }
  }
}
