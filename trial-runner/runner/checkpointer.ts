import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { checkpointDir } from '../protocol/layout.ts';
import { REPORT_BOUNDS } from '../protocol/notices.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import { compareIds } from './checkpoint-lookup.ts';
import type { HostLease, Loaded } from './host-lease.ts';
import { commit } from './manifest.ts';
import type { Notifier } from './notifier.ts';
import { checkpointOf, isAtPeak, type Progress, positionOf, resultCount } from './progress.ts';
import type { ResumePoint } from './resume-point.ts';
import { Settling } from './settling.ts';

/** Saves in case a command exits may take this long in all, plus this share of the time in its steps. */
export const IN_CASE = { seconds: 5, share: 0.05 };

/** What a host says about saving, with a result. */
export interface Offer {
  wantsSave?: boolean;
  offersSave?: boolean;
  plain?: boolean;
}

/** The trainable that a Checkpointer saves. */
export interface SaveTarget {
  readonly settings: Settings;
  readonly assignment: Assignment;
  readonly lease: HostLease;
  readonly loaded: Loaded;
  readonly config: string;
  readonly notifier: Pick<Notifier, 'warn'>;
}

/** Owns one attempt's checkpoints: when the next one is due, saving it, and the list that reports carry. */
export class Checkpointer {
  readonly #target: SaveTarget;
  readonly #schedule: ResumePoint['schedule'];
  readonly #settling = new Settling();
  #checkpoints: ResumePoint['checkpoints'];
  #canSave: boolean | undefined;
  /** The count of results at the latest checkpoint. */
  #savedResult: number;
  #savedTime = performance.now();
  /** A function or a command can save only right after a result that offers a checkpoint. */
  #offered = false;
  /** The trainable or `checkpoints.every` has asked for a checkpoint since the last one. */
  #requested = false;
  #plain = false;
  #isSaving = false;
  /** `progress.reached` at the result before. */
  #reached: number;
  /** What the trainable has saved, and has no manifest yet. */
  #uncommitted: { dir: string; progress: Progress } | undefined;
  /** When the time for saves in case would be used up, as `progress.totalSeconds`. Infinite once it has been. */
  #inCaseCovered: number;

  constructor(target: SaveTarget, from: ResumePoint) {
    this.#target = target;
    this.#schedule = from.schedule;
    this.#checkpoints = from.checkpoints;
    this.#canSave = target.loaded.kind === 'class' && !target.loaded.canSave ? false : from.canSave;
    this.#savedResult = resultCount(from.progress);
    this.#reached = from.progress.iteration;
    this.#inCaseCovered = from.progress.totalSeconds - IN_CASE.seconds / IN_CASE.share;
  }

  /** Oldest first: those of the resume point, and then this attempt's own. */
  get checkpoints(): ResumePoint['checkpoints'] {
    return this.#checkpoints;
  }

  /** Undefined until it is known. */
  get canSave(): boolean | undefined {
    return this.#canSave;
  }

  get isSaving(): boolean {
    return this.#isSaving;
  }

  /** During a save, and after one that has failed: the size of the save before, or 0. */
  get saveBytes(): number | undefined {
    return this.#isSaving ? this.#settling.lastBytes : undefined;
  }

  /** The latest result came with a checkpoint. */
  get isOffered(): boolean {
    return this.#offered;
  }

  /** A class can save at any time, so if it saves nothing now, it never will. */
  get mayOfferLater(): boolean {
    return this.#target.settings.durable && this.#target.loaded.kind !== 'class';
  }

  get isPlainCommand(): boolean {
    return this.#plain;
  }

  /** Whether no step has run since the latest checkpoint, or since the start. */
  isSaved(progress: Progress): boolean {
    return this.#savedResult === resultCount(progress);
  }

  /** Whether the latest result has no checkpoint, and the trainable can be expected to save at the next. */
  wouldSaveAtEnd(progress: Progress): boolean {
    const { checkpoints } = this.#target.settings;
    return checkpoints.atEnd && !this.isSaved(progress) && (this.#isPossible || this.#canSave === true);
  }

  isDue(progress: Progress): boolean {
    const { periodSeconds, atPeak } = this.#target.settings.checkpoints;
    if (!this.#isPossible) return false;
    if (this.#requested || (atPeak && isAtPeak(progress))) return true;
    return periodSeconds > 0 && performance.now() - this.#savedTime >= 1000 * periodSeconds;
  }

  /** Why the current iteration has no checkpoint. */
  whyNotSaved({ iteration }: Progress): string {
    const { settings, loaded } = this.#target;
    if (!settings.durable) return 'the experiment has no storage';
    if (loaded.kind !== 'class') return `the ${loaded.kind} offered no checkpoint at iteration ${iteration}`;
    const method = settings.trainable.python ? 'save_checkpoint' : 'saveCheckpoint';
    return loaded.canSave ? `its ${method} saved nothing` : `the trainable has no ${method}`;
  }

  /** Call this once for each result at which the host waits. */
  onResult(
    { iteration, reached = iteration }: Progress,
    { wantsSave = false, offersSave = false, plain = false }: Offer,
  ): void {
    const { settings, loaded } = this.#target;
    const { every } = settings.checkpoints;
    this.#offered = wantsSave || offersSave;
    this.#plain = plain;
    // A command offers a checkpoint at every iteration, so its offer is not a request.
    this.#requested ||= wantsSave && loaded.kind !== 'command';
    this.#requested ||= every !== undefined && Math.floor(reached / every) > Math.floor(this.#reached / every);
    this.#reached = reached;
  }

  /**
   * Call this before each step. A command or a function may end instead of taking it, and then it is too late to save. So it saves
   * now, while that is cheap, and `saveLast` commits those files if no later save comes. Returns whether it saved.
   */
  async saveInCase(progress: Progress): Promise<boolean> {
    const { settings, loaded } = this.#target;
    if (loaded.kind === 'class' || !settings.checkpoints.atEnd) return false;
    if (this.#inCaseCovered > progress.totalSeconds) this.#inCaseCovered = Infinity;
    if (this.#inCaseCovered === Infinity || this.#isWritten(progress) || !this.#isPossible) return false;
    const start = performance.now();
    await this.#write(progress);
    this.#inCaseCovered += (performance.now() - start) / 1000 / IN_CASE.share;
    return true;
  }

  /** A half-written checkpoint may be what fills the volume. */
  async dropUncommitted(): Promise<void> {
    const dir = this.#uncommitted?.dir;
    this.#uncommitted = undefined;
    if (dir !== undefined) await rm(dir, { recursive: true, force: true }).catch(() => {});
  }

  /** Returns whether it committed a checkpoint of the latest result. */
  async save(progress: Progress): Promise<boolean> {
    if (!this.#isWritten(progress) && this.#isPossible) await this.#write(progress);
    if (!this.#uncommitted || !this.#isWritten(progress)) return false;
    this.#commit(this.#uncommitted.dir, progress);
    return true;
  }

  /** Saves the latest result, or else the latest that was saved in case. */
  async saveLast(progress: Progress): Promise<void> {
    await this.save(progress);
    if (this.#uncommitted) this.#commit(this.#uncommitted.dir, this.#uncommitted.progress);
  }

  #isWritten(progress: Progress): boolean {
    return (this.#uncommitted ? resultCount(this.#uncommitted.progress) : this.#savedResult) === resultCount(progress);
  }

  #commit(dir: string, progress: Progress): void {
    const { settings, assignment, loaded, config } = this.#target;
    const { trial, attempt } = assignment;
    const stored = { ...progress, canSave: true, canExport: loaded.canExport };
    const experiment = settings.experiment.uid;
    commit(dir, { experiment, trial, attempt, config, schedule: this.#schedule, progress: stored });
    this.#uncommitted = undefined;
    this.#savedResult = resultCount(progress);
    this.#savedTime = performance.now();
    this.#requested = false;
    const all = [...this.#checkpoints, checkpointOf(progress, attempt)];
    const oldestButPeak = all[0] && progress.peak && compareIds(all[0], progress.peak) === 0 ? 1 : 0;
    this.#checkpoints = all.length > REPORT_BOUNDS.checkpoints ? all.toSpliced(oldestButPeak, 1) : all;
  }

  /** Replaces `#uncommitted`, and leaves none if the trainable saves nothing. */
  async #write(progress: Progress): Promise<void> {
    const { settings, assignment, lease, loaded } = this.#target;
    const dir = checkpointDir(settings.root, {
      trial: assignment.trial,
      attempt: assignment.attempt,
      ...positionOf(progress),
    });
    const grown = this.#settling.findLateGrowth();
    if (grown) {
      const message = `${grown} grew after its save had ended. Later saves are waited for, but an attempt's first may be cut short. Let the save wait for its files.`;
      this.#target.notifier.warn({ trial: assignment.trial, reason: 'CheckpointChanged', message }, 'grown');
    }
    await this.dropUncommitted();
    mkdirSync(dir);
    this.#uncommitted = { dir, progress };
    this.#isSaving = true;
    const { empty } = await lease.call({ type: 'save', dir }, 'saved');
    const files = await this.#settling.filesOf(dir);
    this.#isSaving = false;
    if (!empty || files.length > 0) {
      this.#canSave = true;
      return;
    }
    await this.dropUncommitted();
    this.#offered = false;
    if (loaded.kind === 'class') this.#canSave ??= false;
  }

  get #isPossible(): boolean {
    const { settings, loaded } = this.#target;
    return settings.durable && (loaded.kind === 'class' ? this.#canSave !== false : this.#offered);
  }
}
