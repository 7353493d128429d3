import type { Counts } from '../../api/experiment.ts';
import { trialName } from '../../api/names.ts';
import { type PackedTrial, pack, unpack } from '../../api/packed.ts';
import { hasEnded, type TrialStatus } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';

/** Follows every change of every trial, so that no decision has to scan them all. */
export interface TrialIndex {
  /** `before` is absent for a trial that is new or has just been loaded, and `after` for one that was deleted. */
  update(before: TrialView | undefined, after: TrialView | undefined): void;
}

/** Of the paused and finished trials, this many of the latest stay unpacked. */
const UNPACKED_IDLE = 512;

const DELETED = null;

/** The trials as the engine wants them stored. Every change goes through here, and on to the indexes. */
export class TrialTable {
  readonly #experiment: string;
  readonly #packs: boolean;
  /** By number. A hole is a trial that has not been created. */
  readonly #trials: (TrialView | PackedTrial | typeof DELETED | undefined)[];
  readonly #indexes: TrialIndex[] = [];
  readonly #unpackedIdle = new Set<number>();
  readonly #unfinished = new Set<number>();
  readonly #running = new Set<number>();
  readonly #counts: Counts = { pending: 0, running: 0, paused: 0, succeeded: 0, stopped: 0, failed: 0 };
  #exploits = 0;
  #revision = 0;

  /**
   * Each of the first `created` trials counts as deleted until it is loaded. A population's members are read at every
   * comparison, so it sets `packs` to false.
   */
  constructor(experiment: string, created: number, packs: boolean) {
    this.#experiment = experiment;
    this.#packs = packs;
    this.#trials = new Array(created).fill(DELETED);
    this.#counts.stopped = created;
  }

  /** Rises with each change. */
  get revision(): number {
    return this.#revision;
  }

  /** One past the highest number in use. */
  get length(): number {
    return this.#trials.length;
  }

  /** A deleted Trial counts as stopped. */
  get counts(): Counts {
    return { ...this.#counts };
  }

  get exploits(): number {
    return this.#exploits;
  }

  get unfinished(): ReadonlySet<number> {
    return this.#unfinished;
  }

  get running(): ReadonlySet<number> {
    return this.#running;
  }

  has(number: number): boolean {
    return !!this.#trials[number];
  }

  /** Whether a trial has this number, or had it. A number is never used twice. */
  isTaken(number: number): boolean {
    return this.#trials[number] !== undefined;
  }

  get(number: number): TrialView | undefined {
    const trial = this.#trials[number];
    if (!(trial instanceof Uint8Array)) return trial ?? undefined;
    const { spec, status } = unpack(trial);
    return { name: trialName(this.#experiment, number), spec, status: status as TrialStatus };
  }

  /** By rising number. */
  all(): TrialView[] {
    return this.#trials.flatMap((_, number) => this.get(number) ?? []);
  }

  /** The same, unpacked one at a time. */
  *each(): Generator<TrialView> {
    for (let number = 0; number < this.length; number++) if (this.has(number)) yield this.get(number) as TrialView;
  }

  addIndex(...indexes: TrialIndex[]): void {
    this.#indexes.push(...indexes);
  }

  add(trial: TrialView): void {
    this.#replace(trial.spec.number, undefined, trial);
  }

  /** Does nothing for a trial that was deleted. */
  update(number: number, change: (trial: TrialView) => TrialView): void {
    const before = this.get(number);
    const after = before && change(before);
    if (after !== before) this.#replace(number, before, after);
  }

  delete(number: number): void {
    this.#replace(number, this.get(number), undefined);
  }

  #replace(number: number, before: TrialView | undefined, after: TrialView | undefined): void {
    if (this.isTaken(number)) this.#count(before, -1);
    this.#count(after, 1);
    this.#trials[number] = after ?? DELETED;
    this.#revision++;

    const phase = after?.status.phase;
    if (phase && !hasEnded(phase)) this.#unfinished.add(number);
    else this.#unfinished.delete(number);
    if (phase === 'Running') this.#running.add(number);
    else this.#running.delete(number);
    this.#unpackedIdle.delete(number);
    if (this.#packs && phase && phase !== 'Running' && phase !== 'Pending') this.#unpackedIdle.add(number);

    if (before || after) for (const index of this.#indexes) index.update(before, after);
    if (this.#unpackedIdle.size > UNPACKED_IDLE) this.#packOldest();
  }

  #count(trial: TrialView | undefined, change: 1 | -1): void {
    this.#counts[(trial?.status.phase ?? 'Stopped').toLowerCase() as keyof Counts] += change;
    this.#exploits += change * (trial?.status.exploitCount ?? 0);
  }

  #packOldest(): void {
    const [oldest = 0] = this.#unpackedIdle;
    this.#unpackedIdle.delete(oldest);
    this.#trials[oldest] = pack(this.#trials[oldest] as TrialView);
  }
}
