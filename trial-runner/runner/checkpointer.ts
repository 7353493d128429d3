import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { checkpointDir } from '../protocol/layout.ts';
import { REPORT_BOUNDS, type Report, type Schedule } from '../protocol/notices.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import { commit } from './manifest.ts';
import { Ending } from './outcomes.ts';
import { type Progress, pointOf } from './progress.ts';
import type { Loaded, Session } from './session.ts';

export interface Subject {
  settings: Settings;
  assignment: Assignment;
  session: Session;
  loaded: Loaded;
  progress: Progress;
  config: string;
  schedule: Schedule;
  /** Those that the attempt has taken over. It adds its own. */
  checkpoints: Report['checkpoints'];
}

/** Says when one attempt's checkpoints are due, and takes them. */
export class Checkpointer {
  readonly #subject: Subject;
  #savedIteration: number;
  #savedTime = performance.now();
  /** A function or a command can save only with a result that offers it. */
  #offered = false;
  #owed = false;

  constructor(subject: Subject) {
    this.#subject = subject;
    this.#savedIteration = subject.progress.iteration;
    const { loaded, progress } = subject;
    if (loaded.kind === 'class' && !loaded.canSave) progress.canSave = false;
  }

  /** No step has been made since the latest checkpoint, or since the start. */
  get current(): boolean {
    return this.#savedIteration === this.#subject.progress.iteration;
  }

  /** Call it once after each result. */
  isDue(wantsSave: boolean): boolean {
    const { settings, progress, loaded } = this.#subject;
    const { every, periodSeconds, atPeak } = settings.checkpoints;
    this.#offered = wantsSave;
    // A command offers at every iteration, and writes only when it is asked.
    this.#owed ||= wantsSave && loaded.kind !== 'command';
    this.#owed ||= every !== undefined && progress.iteration % every === 0;
    this.#owed ||= periodSeconds > 0 && performance.now() - this.#savedTime >= 1000 * periodSeconds;
    return (this.#owed || (atPeak && progress.peak?.iteration === progress.iteration)) && this.#possible;
  }

  /** True when it has committed one. */
  async save(): Promise<boolean> {
    if (this.current || !this.#possible) return false;
    const { settings, assignment, session, loaded, progress, config, schedule, checkpoints } = this.#subject;
    const { trial, attempt } = assignment;
    const dir = checkpointDir(settings.root, { trial, attempt, iteration: progress.iteration });
    mkdirSync(dir);
    try {
      const { empty } = await session.call({ type: 'save', dir }, 'saved');
      if (!empty) {
        progress.canSave = true;
        commit(dir, { experiment: settings.experiment.uid, trial, attempt, config, schedule, progress });
        this.#savedIteration = progress.iteration;
      }
    } finally {
      // Half a checkpoint may be just what fills the volume.
      if (!this.current) await rm(dir, { recursive: true, force: true }).catch(() => {});
    }
    if (!this.current) {
      this.#offered = false;
      if (loaded.kind === 'class') progress.canSave ??= false;
      return false;
    }
    this.#savedTime = performance.now();
    this.#owed = false;
    if (checkpoints.push(pointOf(progress, attempt)) > REPORT_BOUNDS.checkpoints) {
      checkpoints.splice(checkpoints[0]?.iteration === progress.peak?.iteration ? 1 : 0, 1);
    }
    return true;
  }

  /** Why the current iteration has no checkpoint. */
  get obstacle(): string {
    const { settings, loaded, progress } = this.#subject;
    if (!settings.durable) return 'the experiment has no storage';
    if (loaded.kind !== 'class') return `the ${loaded.kind} offered no checkpoint at iteration ${progress.iteration}`;
    const method = settings.trainable.python ? 'save_checkpoint' : 'saveCheckpoint';
    return loaded.canSave ? `its ${method} saved nothing` : `the trainable has no ${method}`;
  }

  require(): void {
    if (this.current) return;
    const message = `The scheduler needs a checkpoint, but ${this.obstacle}.`;
    throw new Ending(
      'Broken',
      'CannotCheckpoint',
      `${message} Save the model's state, or use a scheduler that only stops.`,
    );
  }

  get #possible(): boolean {
    const { settings, loaded, progress } = this.#subject;
    return settings.durable && (loaded.kind === 'class' ? progress.canSave !== false : this.#offered);
  }
}
