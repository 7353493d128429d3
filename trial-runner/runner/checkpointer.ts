import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { checkpointDir } from '../protocol/layout.ts';
import { REPORT_BOUNDS } from '../protocol/notices.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import type { HostLease, Loaded } from './host-lease.ts';
import { commit } from './manifest.ts';
import { type Progress, pointOf } from './progress.ts';
import type { ResumePoint } from './resume-point.ts';

/** The trainable that a Checkpointer saves. */
export interface SaveTarget {
  readonly settings: Settings;
  readonly assignment: Assignment;
  readonly lease: HostLease;
  readonly loaded: Loaded;
  readonly config: string;
}

/** Owns one attempt's checkpoints: when the next one is due, saving it, and the list that reports carry. */
export class Checkpointer {
  readonly #target: SaveTarget;
  readonly #schedule: ResumePoint['schedule'];
  #checkpoints: ResumePoint['checkpoints'];
  #canSave: boolean | undefined;
  #savedIteration: number;
  #savedTime = performance.now();
  /** A function or a command can save only right after a result that offers a checkpoint. */
  #offered = false;
  /** The trainable or `checkpoints.every` has asked for a checkpoint since the last one. */
  #requested = false;

  constructor(target: SaveTarget, from: ResumePoint) {
    this.#target = target;
    this.#schedule = from.schedule;
    this.#checkpoints = from.checkpoints;
    this.#canSave = target.loaded.kind === 'class' && !target.loaded.canSave ? false : from.canSave;
    this.#savedIteration = from.progress.iteration;
  }

  /** Oldest first: those of the resume point, and then this attempt's own. */
  get checkpoints(): ResumePoint['checkpoints'] {
    return this.#checkpoints;
  }

  /** Undefined until it is known. */
  get canSave(): boolean | undefined {
    return this.#canSave;
  }

  /** Whether no step has run since the latest checkpoint, or since the start. */
  isSaved({ iteration }: Progress): boolean {
    return this.#savedIteration === iteration;
  }

  isDue({ iteration, peak }: Progress): boolean {
    const { periodSeconds, atPeak } = this.#target.settings.checkpoints;
    if (!this.#isPossible) return false;
    if (this.#requested || (atPeak && peak?.iteration === iteration)) return true;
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
  onResult({ iteration }: Progress, wantsSave: boolean): void {
    const { settings, loaded } = this.#target;
    const { every } = settings.checkpoints;
    this.#offered = wantsSave;
    // A command offers a checkpoint at every iteration, so its offer is not a request.
    this.#requested ||= wantsSave && loaded.kind !== 'command';
    this.#requested ||= every !== undefined && iteration % every === 0;
  }

  /** Returns whether it committed a new checkpoint. */
  async save(progress: Progress): Promise<boolean> {
    if (this.isSaved(progress) || !this.#isPossible) return false;
    const { assignment, loaded } = this.#target;
    if (!(await this.#write(progress))) {
      this.#offered = false;
      if (loaded.kind === 'class') this.#canSave ??= false;
      return false;
    }
    this.#savedIteration = progress.iteration;
    this.#savedTime = performance.now();
    this.#requested = false;
    const all = [...this.#checkpoints, pointOf(progress, assignment.attempt)];
    const oldestButPeak = all[0]?.iteration === progress.peak?.iteration ? 1 : 0;
    this.#checkpoints = all.length > REPORT_BOUNDS.checkpoints ? all.toSpliced(oldestButPeak, 1) : all;
    return true;
  }

  /** Returns false if the trainable saved nothing. */
  async #write(progress: Progress): Promise<boolean> {
    const { settings, assignment, lease, loaded, config } = this.#target;
    const { trial, attempt } = assignment;
    const dir = checkpointDir(settings.root, { trial, attempt, iteration: progress.iteration });
    mkdirSync(dir);
    let committed = false;
    try {
      if ((await lease.call({ type: 'save', dir }, 'saved')).empty) return false;
      this.#canSave = true;
      const stored = { ...progress, canSave: true, canExport: loaded.canExport };
      const experiment = settings.experiment.uid;
      commit(dir, { experiment, trial, attempt, config, schedule: this.#schedule, progress: stored });
      committed = true;
      return true;
    } finally {
      // A half-written checkpoint may be what fills the volume.
      if (!committed) await rm(dir, { recursive: true, force: true }).catch(() => {});
    }
  }

  get #isPossible(): boolean {
    const { settings, loaded } = this.#target;
    return settings.durable && (loaded.kind === 'class' ? this.#canSave !== false : this.#offered);
  }
}
