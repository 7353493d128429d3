import type { Cause } from '../../../reasons/table.ts';
import type { Assignment } from '../../../trial-runner/protocol/orders.ts';
import { childName, shortHash } from '../../api/names.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { ExistingWorker, WorkerPlan } from '../contract.ts';
import type { Outbox } from '../outbox.ts';
import type { TrialIndex, TrialTable } from '../trials/table.ts';
import type { Placement } from './placement.ts';
import { Worker } from './worker.ts';

const needsWorker = (trial: TrialView | undefined, attempt: number): boolean =>
  trial?.spec.attempt === attempt && (trial.status.phase === 'Pending' || trial.status.phase === 'Running');

/** The workers, and where each trial's current attempt is placed. */
export class WorkerPool implements TrialIndex {
  readonly #config: Config;
  readonly #trials: TrialTable;
  readonly #outbox: Outbox;
  readonly #workers = new Map<string, Worker>();
  readonly #current = new Map<number, Placement>();
  /** By trial, the attempts that the last leader may have given to a silent worker. */
  readonly #maybeHidden = new Map<number, number>();

  constructor(config: Config, trials: TrialTable, outbox: Outbox) {
    this.#config = config;
    this.#trials = trials;
    this.#outbox = outbox;
  }

  get workers(): Worker[] {
    return [...this.#workers.values()];
  }

  /** Whether every worker that ran before this engine has said which attempts it has. */
  get knowsAllAttempts(): boolean {
    return !this.#workers.values().some(({ link }) => link === 'unknown' || link === 'silent');
  }

  /** Whether such a worker still has time to say so. */
  get awaitsHello(): boolean {
    return this.#workers.values().some(({ link }) => link === 'unknown');
  }

  get stallCause(): Cause | undefined {
    return this.#workers.values().find(({ stallCause, isStopping }) => stallCause && !isStopping)?.stallCause;
  }

  get silenceCause(): Cause<'stall'> | undefined {
    const message = this.#workers.values().find(({ silence }) => silence)?.silence;
    return message === undefined ? undefined : { reason: 'LongSilence', message };
  }

  /** Every attempt that takes a slot, also those that are being dropped. */
  get activePlacements(): Placement[] {
    return this.workers.flatMap((worker) => worker.activePlacements);
  }

  /** Those that are their trial's current attempt. */
  get currentPlacements(): Placement[] {
    return [...this.#current.values()];
  }

  get freeSlots(): number {
    const hidden = this.#workers.values().reduce((sum, { hiddenSlots }) => sum + hiddenSlots, 0);
    return this.#config.current.parallel - this.activePlacements.length - hidden;
  }

  deadlines(): Iterable<number> {
    return this.#workers.values().map(({ stuckAt, awaitedUntil }) => Math.min(stuckAt, awaitedUntil));
  }

  get(name: string): Worker | undefined {
    return this.#workers.get(name);
  }

  placementOf(trial: number): Placement | undefined {
    return this.#current.get(trial);
  }

  isCurrent(placement: Placement): boolean {
    return this.#current.get(placement.trial) === placement;
  }

  isStuck(placement: Placement, now: number): boolean {
    return (this.#workers.get(placement.worker)?.stuckAt ?? Infinity) <= now;
  }

  /** Whether a silent worker may have the trial's attempt. Then only a new attempt may start. */
  mayBeHidden({ spec }: TrialView): boolean {
    return this.#maybeHidden.get(spec.number) === spec.attempt && this.workers.some((worker) => worker.mayHideAttempts);
  }

  /** Stops waiting for the workers whose time to say `hello` is up. They keep their trials and their slots. */
  stopAwaiting(now: number): void {
    const overdue = this.workers.filter(({ awaitedUntil }) => awaitedUntil <= now);
    for (const worker of overdue) worker.stopAwaiting();
    if (!overdue.some((worker) => worker.mayHideAttempts)) return;
    for (const number of this.#trials.unfinished) {
      const trial = this.#trials.get(number);
      if (trial?.status.phase === 'Pending') this.#maybeHidden.set(number, trial.spec.attempt);
    }
  }

  /** Whether further trials may be placed on it. */
  isReusable({ plan, link, isLeaving }: Worker): boolean {
    const reachable = link === 'connected' || link === 'starting';
    return (
      plan.role === 'trials' &&
      !plan.single &&
      plan.revision === this.#config.current.templateHash &&
      reachable &&
      !isLeaving
    );
  }

  /** A placement is no longer current once its trial has paused, finished or moved on to another attempt. */
  update(before: TrialView | undefined, after: TrialView | undefined): void {
    const placement = before && this.#current.get(before.spec.number);
    if (placement && !needsWorker(after, placement.attempt)) this.#current.delete(placement.trial);
  }

  /** Records that the worker has the attempt. It becomes current only if the trial is at that attempt, and has no other. */
  place(worker: Worker, trial: number, attempt: number): Placement {
    // An attempt only starts once its Trial is stored, so a Trial that a new leader did not find was deleted.
    if (!this.#trials.isTaken(trial)) this.#trials.delete(trial);
    const placement = worker.addPlacement(trial, attempt);
    if (!this.#current.has(trial) && needsWorker(this.#trials.get(trial), attempt)) this.#current.set(trial, placement);
    return placement;
  }

  /** Takes over the workers that were there before this engine. */
  adopt(existing: ExistingWorker[], now: number): void {
    const running = Map.groupBy(this.#trials.running, (trial) => this.#trials.get(trial)?.status.worker);
    for (const { name, plan, started } of existing) {
      const worker = new Worker(this.#outbox, name, plan, started ? 'unknown' : 'starting', now);
      this.#workers.set(name, worker);
      const seen = (running.get(name) ?? []).map((trial) => ({
        trial,
        attempt: this.#trials.get(trial)?.spec.attempt ?? 0,
      }));
      for (const id of [...plan.attempts, ...seen])
        if (!worker.placementOf(id)) this.place(worker, id.trial, id.attempt);
    }
  }

  /** Its first assignments go into its pod spec, so that it can train before it is connected. */
  start(
    suffix: string,
    kind: Pick<WorkerPlan, 'role' | 'slots' | 'single'>,
    assignments: Assignment[],
    now: number,
  ): Worker {
    const { identity, current } = this.#config;
    const name = childName(identity.name, `${suffix}-${shortHash(identity.uid, 5)}`);
    const attempts = assignments.map(({ trial, attempt }) => ({ trial, attempt }));
    const plan = { ...kind, revision: current.templateHash, attempts };
    const worker = new Worker(this.#outbox, name, plan, 'starting', now);
    this.#workers.set(name, worker);
    for (const { trial, attempt } of attempts) this.place(worker, trial, attempt);
    const boot = { settings: current.settings, assignments };
    const trialName = kind.single ? assignments[0]?.name : undefined;
    this.#outbox.add({ type: 'startWorker', worker: name, plan, boot, trialName });
    return worker;
  }

  remove(worker: Worker): void {
    this.#workers.delete(worker.name);
  }
}
