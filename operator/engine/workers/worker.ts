import type { Cause } from '../../../reasons/table.ts';
import type { Order, Settings } from '../../../trial-runner/protocol/orders.ts';
import type { WorkerPlan } from '../contract.ts';
import type { Outbox } from '../outbox.ts';
import { attemptKey, Placement } from './placement.ts';

/** A worker that has not connected after this long is assumed to be waiting for a GPU. */
const STUCK_AFTER_MS = 30_000;
/** A new leader waits this long for a worker's `hello`, and then goes on with the others. */
const AWAITED_MS = 8000;
const REMEMBERED_ACKS = 64;
const MAX_TRIALS_BEFORE_IMAGE = 64;

/**
 * An `unknown` worker ran before this engine did, and may have attempts that only its `hello` reveals. It becomes
 * `silent` when the engine stops waiting for that.
 */
export type Link = 'starting' | 'unknown' | 'silent' | 'connected' | 'disconnected' | 'ended';

/** A pod, or locally a group of processes, and the attempts on it. */
export class Worker {
  readonly name: string;
  readonly plan: WorkerPlan;
  readonly createdAt: number;
  readonly #outbox: Outbox;
  readonly #placements = new Map<string, Placement>();
  /** The latest attempts that were acknowledged on this connection, so that a late report does not bring one back. */
  #acknowledged: string[] = [];
  #link: Link;
  #draining = false;
  #stopping = false;
  #idleSince?: number;
  #stallCause?: Cause;
  /** The task that it was sent, until that is done. */
  #task?: { silence?: string; awaitedSince?: number };
  #sentSettings?: Settings;
  #imageID?: string;
  /** Trials that ran here before the image was known. */
  readonly #trialsBeforeImage = new Set<number>();

  constructor(outbox: Outbox, name: string, plan: WorkerPlan, link: Link, now: number) {
    this.#outbox = outbox;
    this.name = name;
    this.plan = plan;
    this.#link = link;
    this.createdAt = now;
  }

  get link(): Link {
    return this.#link;
  }

  /** The engine has asked for its deletion. */
  get isStopping(): boolean {
    return this.#stopping;
  }

  /** It takes no more work. */
  get isLeaving(): boolean {
    return this.#stopping || this.#draining || this.#link === 'ended';
  }

  get mayHoldGpu(): boolean {
    return this.plan.role !== 'helper' && !this.#stopping;
  }

  get imageID(): string | undefined {
    return this.#imageID;
  }

  get idleSince(): number | undefined {
    return this.#idleSince;
  }

  /** Why it cannot be created or started. */
  get stallCause(): Cause | undefined {
    return this.#stallCause;
  }

  /** What seems to hang on it. */
  get silence(): string | undefined {
    if (this.#stopping || this.#link === 'ended') return undefined;
    return this.activePlacements.find(({ silence }) => silence)?.silence ?? this.#task?.silence;
  }

  /** Since when the experiment's end has waited for its task. */
  get taskAwaitedSince(): number | undefined {
    return this.#task?.awaitedSince;
  }

  /** From when it counts as stuck. Trials that wait on a stuck worker need others to free their GPUs. */
  get stuckAt(): number {
    if (this.#link !== 'starting') return Infinity;
    return this.#stallCause ? this.createdAt : this.createdAt + STUCK_AFTER_MS;
  }

  get awaitedUntil(): number {
    return this.#link === 'unknown' ? this.createdAt + AWAITED_MS : Infinity;
  }

  /** It may have attempts that the engine does not know of, also in place of those that it knows. */
  get mayHideAttempts(): boolean {
    return this.#link === 'silent' && this.plan.role === 'trials' && !this.plan.single;
  }

  /** The slots that have to count as taken although no known attempt is in them. */
  get hiddenSlots(): number {
    return this.mayHideAttempts ? Math.max(0, this.plan.slots - this.activePlacements.length) : 0;
  }

  get placements(): Placement[] {
    return [...this.#placements.values()];
  }

  /** Those that take a slot. */
  get activePlacements(): Placement[] {
    return this.placements.filter(({ endRevision }) => endRevision === undefined);
  }

  placementOf(id: { trial: number; attempt: number }): Placement | undefined {
    return this.#placements.get(attemptKey(id));
  }

  hasAcknowledged(id: { trial: number; attempt: number }): boolean {
    return this.#acknowledged.includes(attemptKey(id));
  }

  addPlacement(trial: number, attempt: number): Placement {
    const placement = new Placement(this.name, trial, attempt);
    this.#placements.set(attemptKey(placement), placement);
    this.#idleSince = undefined;
    return placement;
  }

  removePlacement(placement: Placement): void {
    this.#placements.delete(attemptKey(placement));
  }

  /** Lets the runner forget the attempt. */
  acknowledge(placement: Placement): void {
    this.removePlacement(placement);
    this.#acknowledged = [...this.#acknowledged.slice(1 - REMEMBERED_ACKS), attemptKey(placement)];
    this.send({ type: 'ack', trial: placement.trial, attempt: placement.attempt });
  }

  onConnect(draining: boolean): void {
    this.#link = 'connected';
    this.#draining = draining;
    this.#acknowledged = [];
    this.#sentSettings = undefined;
    this.#stallCause = undefined;
  }

  stopAwaiting(): void {
    this.#link = 'silent';
  }

  onDisconnect(): void {
    if (this.#link === 'connected') this.#link = 'disconnected';
  }

  onDrain(): void {
    this.#draining = true;
  }

  onEnd(): void {
    this.#link = 'ended';
    this.#stallCause = undefined;
  }

  setStallCause(cause: Cause | undefined): void {
    this.#stallCause = cause;
  }

  setTaskSilence(silence: string | undefined): void {
    this.#task = { ...this.#task, silence };
  }

  awaitTask(now: number): void {
    this.#task = { awaitedSince: now, ...this.#task };
  }

  onTaskDone(): void {
    this.#task = undefined;
  }

  onTrialStarted(trial: number): void {
    if (!this.#imageID && this.#trialsBeforeImage.size < MAX_TRIALS_BEFORE_IMAGE) this.#trialsBeforeImage.add(trial);
  }

  setImage(imageID: string): void {
    this.#imageID ??= imageID;
  }

  takeTrialsBeforeImage(): number[] {
    const trials = [...this.#trialsBeforeImage];
    this.#trialsBeforeImage.clear();
    return trials;
  }

  markIdle(now: number): void {
    this.#idleSince ??= now;
  }

  send(order: Order): void {
    if (this.#link === 'connected') this.#outbox.add({ type: 'send', worker: this.name, order });
  }

  syncSettings(settings: Settings): void {
    if (this.#sentSettings !== settings) this.send({ type: 'settings', settings });
    this.#sentSettings = settings;
  }

  stop(): void {
    this.#stopping = true;
    this.#stallCause = undefined;
    this.#outbox.add({ type: 'stopWorker', worker: this.name });
  }
}
