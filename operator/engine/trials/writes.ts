import { hasEnded, type TrialSpec, type TrialStatus } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Outbox } from '../outbox.ts';
import type { TrialIndex, TrialTable } from './table.ts';

/** How long a decision or a start may wait to be written. So a shorter trial costs one create and one status write. */
const SOON_MS = 1000;
const DEFAULT_PROGRESS_MS = 5000;
/** A step that may change thousands of trials stops at this many waiting writes, and continues as they are stored. */
const BATCH = 256;

/** The fields of a stored Trial that decisions depend on. */
export interface Written extends Pick<TrialStatus, 'checkpoints'>, Pick<TrialSpec, 'restore'> {
  /** The table's revision at the time. */
  revision: number;
  /** The attempt that the status describes, which may be behind the spec's. */
  attempt: number;
}

/** A trial that differs from its stored Trial. */
interface Unstored {
  /** Absent until the Trial exists. */
  stored?: Written;
  inFlight?: Written;
  /** For changes that no write has taken yet: how long they may wait, and until when. */
  delay?: number;
  dueAt?: number;
}

function writtenOf({ spec, status }: TrialView, revision: number): Written {
  return { revision, attempt: status.attempt, restore: spec.restore, checkpoints: status.checkpoints };
}

/** Decides when each changed trial is written, and knows what is stored. */
export class TrialWrites implements TrialIndex {
  readonly #trials: TrialTable;
  readonly #outbox: Outbox;
  readonly #progressMs: number;
  readonly #unstored = new Map<number, Unstored>();
  /** The trials with a change that could not wait, until it is stored. */
  readonly #urgent = new Set<number>();
  #inFlight = 0;
  #created: number;

  constructor(trials: TrialTable, outbox: Outbox, options: { created: number; progressMs?: number }) {
    this.#trials = trials;
    this.#outbox = outbox;
    this.#created = options.created;
    this.#progressMs = options.progressMs ?? DEFAULT_PROGRESS_MS;
  }

  /** Every trial numbered below this is stored or deleted. */
  get created(): number {
    return this.#created;
  }

  get allStored(): boolean {
    return this.#unstored.size === 0;
  }

  get inFlight(): number {
    return this.#inFlight;
  }

  /** How many more trials a bulk step may change now. */
  get room(): number {
    return Math.max(0, BATCH - this.#urgent.size);
  }

  *deadlines(): Generator<number> {
    for (const { dueAt, inFlight } of this.#unstored.values()) if (dueAt !== undefined && !inFlight) yield dueAt;
  }

  stored(number: number): Written | undefined {
    const unstored = this.#unstored.get(number);
    if (unstored) return unstored.stored;
    const trial = this.#trials.get(number);
    return trial && writtenOf(trial, this.#trials.revision);
  }

  /** Whether the trial's current attempt is stored, and may therefore be acted on. */
  isAttemptStored(number: number): boolean {
    const unstored = this.#unstored.get(number);
    return !unstored || unstored.stored?.attempt === this.#trials.get(number)?.spec.attempt;
  }

  /** Whether all that had happened to the trial by that revision of the table is stored. */
  isStoredUpTo(number: number, revision: number): boolean {
    const unstored = this.#unstored.get(number);
    return !unstored || (unstored.stored?.revision ?? -1) >= revision;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    const number = (after ?? (before as TrialView)).spec.number;
    const known = this.#unstored.get(number);
    if (!after) {
      if (known?.inFlight) this.#inFlight--;
      this.#unstored.delete(number);
      this.#urgent.delete(number);
      return;
    }
    const unstored = known ?? { stored: before && writtenOf(before, this.#trials.revision - 1) };
    unstored.delay = Math.min(unstored.delay ?? Infinity, before ? this.#delayFor(before, after) : 0);
    this.#unstored.set(number, unstored);
    if (unstored.delay === 0) this.#urgent.add(number);
  }

  /** Returns what was stored before, if this answers a write. */
  onSaved(number: number): { before?: Written; after: Written } | undefined {
    const unstored = this.#unstored.get(number);
    if (!unstored?.inFlight) return undefined;
    const write = { before: unstored.stored, after: unstored.inFlight };
    unstored.stored = unstored.inFlight;
    unstored.inFlight = undefined;
    this.#inFlight--;
    if (unstored.delay !== 0) this.#urgent.delete(number);
    if (unstored.delay === undefined) this.#unstored.delete(number);
    return write;
  }

  advanceCreated(): void {
    const exists = (number: number): boolean => !this.#unstored.has(number) || !!this.#unstored.get(number)?.stored;
    while (this.#trials.isTaken(this.#created) && exists(this.#created)) this.#created++;
  }

  /** Issues the writes that are due, one at a time for each trial. */
  flush(now: number): void {
    for (const [number, unstored] of this.#unstored) {
      if (unstored.delay === undefined) continue;
      unstored.dueAt = Math.min(unstored.dueAt ?? Infinity, now + unstored.delay);
      if (unstored.inFlight || unstored.dueAt > now) continue;
      const trial = this.#trials.get(number) as TrialView;
      const { name, spec, status } = trial;
      // A new Trial is created without a status, which a short trial would outdate at once.
      const withoutStatus = !unstored.stored && status.phase === 'Pending';
      this.#outbox.add({ type: 'saveTrial', trial: number, name, spec, status: withoutStatus ? undefined : status });
      unstored.inFlight = writtenOf(trial, this.#trials.revision);
      this.#inFlight++;
      unstored.delay = withoutStatus ? SOON_MS : undefined;
      unstored.dueAt = withoutStatus ? now + SOON_MS : undefined;
    }
  }

  #delayFor({ status: before }: TrialView, { status: after }: TrialView): number {
    const changed = (field: keyof TrialStatus): boolean => before[field] !== after[field];
    if (hasEnded(after.phase) || changed('attempt')) return 0;
    if (changed('phase') || changed('reason') || changed('message')) return after.phase === 'Running' ? SOON_MS : 0;
    return changed('marks') || changed('judged') || changed('imageID') ? SOON_MS : this.#progressMs;
  }
}
