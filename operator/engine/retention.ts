import { checkpointDir } from '../../trial-runner/protocol/layout.ts';
import type { Retention } from '../../trial-runner/protocol/orders.ts';
import { STATUS_BOUNDS } from '../api/limits.ts';
import { traitsOf } from '../api/scheduler.ts';
import { type CheckpointId, isSinceExploit, type TrialSpec, type TrialStatus } from '../api/trial.ts';
import { signOf } from '../schedulers/ranking.ts';
import { records, type State, type TrialRecord, type Written } from './state.ts';
import { AT_ONCE, touch } from './transitions.ts';

// A checkpoint leaves the status first, and the volume only once that status is stored.

type Kept = NonNullable<TrialStatus['checkpoints']>[number];

/** At a barrier, a donor that has gone on to its next decision point is still wanted at the one before. */
const OFFERED_MARKS = 2;

const same = (a: CheckpointId, b: CheckpointId | undefined): boolean =>
  a.attempt === b?.attempt && a.iteration === b.iteration;
const isNewer = (a: CheckpointId, b: CheckpointId | undefined): boolean =>
  !b || a.attempt > b.attempt || (a.attempt === b.attempt && a.iteration > b.iteration);
const idOf = ({ attempt, iteration }: CheckpointId): CheckpointId => ({ attempt, iteration });

/** The newest checkpoint made with the trial's current parameters. */
export function ownCheckpoint({ spec, status }: Pick<TrialRecord, 'spec' | 'status'>): CheckpointId | undefined {
  const newest = status.checkpoints?.at(-1);
  return newest && isSinceExploit(spec, newest) ? idOf(newest) : undefined;
}

/** The checkpoint that goes with the trial's value. */
export function scoredCheckpoint(record: TrialRecord): CheckpointId | undefined {
  const { peak, checkpoints } = record.status;
  return peak ? checkpoints?.find((kept) => same(kept, peak)) : ownCheckpoint(record);
}

export function addCheckpoints(state: State, record: TrialRecord, reported: Kept[]): void {
  const { spec, status } = record;
  let list = status.checkpoints ?? [];
  for (const added of reported) {
    if (added.attempt > spec.attempt || !isNewer(added, list.at(-1))) continue;
    // An attempt that had to start further back has replaced what its predecessors saved beyond that point.
    const stands = (old: Kept): boolean =>
      !isSinceExploit(spec, old) || old.iteration < added.iteration || same(old, status.peak);
    if (!list.every(stands)) record.trimmed = true;
    list = [...list.filter(stands), added];
  }
  if (list.length === 0) return;
  if (list !== status.checkpoints) {
    status.checkpoints = list;
    trim(state, record);
  }
  const scored = scoredCheckpoint(record);
  status.checkpoint = scored && checkpointDir(state.root, { trial: spec.number, ...scored });
}

/** Drops from the status what the policy no longer keeps, and says whether there was any. */
function trim(state: State, record: TrialRecord): boolean {
  const { keep, keepBest } = state.spec.checkpoints;
  const { checkpoints = [], marks = [], peak } = record.status;
  const sign = signOf(state.spec);
  const scoreOf = (kept: Kept): number => (kept.value === undefined ? -Infinity : sign * kept.value);
  const wanted: (CheckpointId | undefined)[] = checkpoints.slice(-(keep || STATUS_BOUNDS.checkpoints / 2));
  if (keepBest && state.spec.objectives.length > 0) {
    wanted.push(peak ?? checkpoints.reduceRight((best, kept) => (scoreOf(kept) > scoreOf(best) ? kept : best)));
  }
  if (traitsOf(state.spec.scheduler).population && !state.ending) wanted.push(...marks.slice(-OFFERED_MARKS));
  const list = checkpoints.filter((kept) => wanted.some((other) => same(kept, other)));
  if (list.length === checkpoints.length) return false;
  record.status.checkpoints = list;
  record.trimmed = true;
  return true;
}

/** When a population's run ends, its members no longer keep checkpoints for children to come. */
export function withdrawOffers(state: State): void {
  for (const record of records(state)) {
    if (record.status.checkpoints && trim(state, record)) touch(state, record, AT_ONCE);
  }
}

/** A restore's source is needed until the child has a checkpoint of its own. */
function sourceOf(written: Written | undefined): TrialSpec['restore'] {
  const newest = written?.checkpoints?.at(-1);
  return written && newest && isSinceExploit(written.spec, newest) ? undefined : written?.spec.restore;
}

export function markUnpruned(state: State, record: TrialRecord | null | undefined): void {
  if (record?.trimmed && state.spec.checkpoints.keep > 0) state.unpruned.add(record);
}

/** Notes whose checkpoints a write that has just been stored sets free. */
export function releaseAfterWrite(state: State, record: TrialRecord, before: Written | undefined): void {
  if (before?.checkpoints !== record.stored?.checkpoints) markUnpruned(state, record);
  const source = sourceOf(before);
  if (source && source !== sourceOf(record.stored)) markUnpruned(state, state.trials[source.donorNumber]);
}

function pins(state: State): Map<number, CheckpointId[]> {
  const byDonor = new Map<number, CheckpointId[]>();
  for (const { spec, stored } of state.spec.scheduler ? records(state) : []) {
    for (const source of [sourceOf(stored), spec.restore === stored?.spec.restore ? undefined : spec.restore]) {
      if (!source) continue;
      const id = { attempt: source.donorAttempt, iteration: source.iteration };
      byDonor.set(source.donorNumber, [...(byDonor.get(source.donorNumber) ?? []), id]);
    }
  }
  return byDonor;
}

/** Takes up to `limit` of the trials that have checkpoints to prune. */
export function takeRetentions(state: State, limit: number): Retention[] {
  const pinned = pins(state);
  const retentions: Retention[] = [];
  for (const record of state.unpruned) {
    if (retentions.length === limit) break;
    state.unpruned.delete(record);
    const trial = record.spec.number;
    const kept = (record.stored?.checkpoints ?? []).map(idOf);
    const upTo = kept.at(-1);
    if (upTo) retentions.push({ trial, upTo, keep: [...kept, ...(pinned.get(trial) ?? [])] });
  }
  return retentions;
}
