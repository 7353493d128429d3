import type { Retention } from '../../../trial-runner/protocol/orders.ts';
import { type CheckpointId, checkpointAt, isSinceExploit, type TrialSpec } from '../../api/trial.ts';
import type { Donation, TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { Diagnostics } from '../life-cycle/diagnostics.ts';
import { idOf } from '../trials/checkpoints.ts';
import type { TrialIndex } from '../trials/table.ts';
import type { TrialWrites, Written } from '../trials/writes.ts';
import type { TaskRequest, TaskSlot } from './task-slot.ts';

const TRIALS_PER_TASK = 256;
const RETRY_MS = 60_000;

type Restore = NonNullable<TrialSpec['restore']>;

/** A donor's checkpoint is needed until the child has one of its own. */
function neededRestore(written: Written | undefined): Restore | undefined {
  const newest = written?.checkpoints?.at(-1);
  return written && newest && isSinceExploit(written, newest) ? undefined : written?.restore;
}

interface Parts {
  config: Config;
  writes: TrialWrites;
  taskSlot: TaskSlot;
  diagnostics: Diagnostics;
}

/** Deletes checkpoints from the volume. One leaves the status first, and the volume only once that status is stored. */
export class Pruning implements TrialIndex {
  readonly #parts: Parts;
  /** The trials that have ever dropped a checkpoint from their status, and those that may have one to delete now. */
  readonly #haveDropped = new Set<number>();
  readonly #pending = new Set<number>();
  /** The latest exploit of each trial that has had one. */
  readonly #restores = new Map<number, Restore>();
  /** Checkpoints that an exploit will need once its parameters are known. */
  readonly #reserved = new Set<Donation>();
  #retryAt = 0;
  #tasks = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  isDue(now: number): boolean {
    return this.#pending.size > 0 && now >= this.#retryAt;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    const { number } = (after ?? (before as TrialView)).spec;
    if (after?.spec.restore) this.#restores.set(number, after.spec.restore);
    if (!after) for (const index of [this.#haveDropped, this.#pending, this.#restores]) index.delete(number);
    // The last leader may have stored a shorter list, and ended before it pruned the volume.
    const { checkpoints, iteration = 0 } = after?.status ?? {};
    const hasAll = !this.#parts.config.spec.progress && iteration <= (checkpoints?.length ?? 0);
    if (before || !checkpoints || hasAll) return;
    this.#haveDropped.add(number);
    this.#enqueue(number);
  }

  /** The experiment had finished, so the last leader left nothing to prune. */
  assumePruned(): void {
    this.#pending.clear();
  }

  onCheckpointsDropped(trial: number): void {
    this.#haveDropped.add(trial);
  }

  /** A stored write may free checkpoints of the trial, and one of its donor. */
  onStored(trial: number, before: Written | undefined, after: Written): void {
    if (before?.checkpoints !== after.checkpoints) this.#enqueue(trial);
    const restore = neededRestore(before);
    if (restore && restore.sinceAttempt !== neededRestore(after)?.sinceAttempt) this.#enqueue(restore.donorNumber);
  }

  reserve(donation: Donation): void {
    this.#reserved.add(donation);
  }

  unreserve(donation: Donation): void {
    this.#reserved.delete(donation);
    this.#enqueue(donation.donor.spec.number);
  }

  start(now: number): void {
    const { taskSlot, diagnostics } = this.#parts;
    if (taskSlot.kind || diagnostics.blockingCause) return;
    const trials = this.#pending.values().take(TRIALS_PER_TASK).toArray();
    for (const trial of trials) this.#pending.delete(trial);
    const onInterrupted = (): void => {
      for (const trial of trials) this.#enqueue(trial);
    };
    const onDone: TaskRequest['onDone'] = ({ error }, time) => {
      if (error === undefined) return;
      diagnostics.warn({ reason: 'PruneFailed', message: error });
      this.#retryAt = time + RETRY_MS;
      onInterrupted();
    };
    const task = { kind: 'prune', retentions: this.retentionsOf(trials) } as const;
    taskSlot.start({ id: `prune-${now}-${this.#tasks++}`, role: 'helper', task, onDone, onInterrupted }, now);
  }

  /** What each of the trials keeps: the checkpoints in its stored status, and those that children need. */
  retentionsOf(trials: number[]): Retention[] {
    const donated = Map.groupBy(this.#donatedCheckpoints(), ({ donor }) => donor);
    return trials.flatMap((trial) => {
      const listed = this.#parts.writes.stored(trial)?.checkpoints ?? [];
      const newest = listed.at(-1);
      return newest ? [{ trial, upTo: idOf(newest), keep: [...listed, ...(donated.get(trial) ?? [])].map(idOf) }] : [];
    });
  }

  *#donatedCheckpoints(): Generator<CheckpointId & { donor: number }> {
    for (const { donor, mark } of this.#reserved) yield { ...checkpointAt(mark), donor: donor.spec.number };
    for (const [child, latest] of this.#restores) {
      const stored = this.#parts.writes.stored(child);
      const unstored = latest.sinceAttempt === stored?.restore?.sinceAttempt ? undefined : latest;
      for (const restore of [neededRestore(stored), unstored]) {
        if (restore) yield { ...idOf({ ...restore, attempt: restore.donorAttempt }), donor: restore.donorNumber };
      }
    }
  }

  #enqueue(trial: number): void {
    if (this.#haveDropped.has(trial) && this.#parts.config.spec.checkpoints.keep > 0) this.#pending.add(trial);
  }
}
