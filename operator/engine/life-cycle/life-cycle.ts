import { type Cause, storedReason } from '../../../reasons/table.ts';
import { durationSeconds } from '../../api/duration.ts';
import type { ExperimentStatus } from '../../api/experiment.ts';
import type { Config } from '../config.ts';

export interface FinalState {
  phase: 'Succeeded' | 'Failed';
  cause: Cause;
}

/** While an experiment is `finishing`, its trials are stopped, its model is exported and its volume is pruned. */
export type Stage = { name: 'active' } | ({ name: 'finishing' | 'finished' } & FinalState);

function storedStage(status: ExperimentStatus | undefined): Stage {
  if (!status?.search || (status.phase !== 'Succeeded' && status.phase !== 'Failed')) return { name: 'active' };
  const cause = { reason: storedReason(status.reason ?? status.phase), message: status.message ?? '' };
  return { name: 'finished', phase: status.phase, cause };
}

/** The experiment's stage, and the clock that counts against `budget.duration`. */
export class LifeCycle {
  readonly #config: Config;
  #stage: Stage;
  #startTime?: string;
  /** The time counted so far, and since when the clock has run, if it runs. */
  #clock: { seconds: number; since?: number };

  constructor(config: Config, status: ExperimentStatus | undefined) {
    this.#config = config;
    this.#stage = storedStage(status);
    this.#startTime = status?.startTime;
    const since = status?.elapsedAt ? Date.parse(status.elapsedAt) : undefined;
    this.#clock = { seconds: status?.elapsedSeconds ?? 0, since };
  }

  get stage(): Stage {
    return this.#stage;
  }

  /** Whether trials should be training: the experiment is neither ending nor suspended. */
  get isTraining(): boolean {
    return this.#stage.name === 'active' && !this.#config.spec.suspend;
  }

  /** When the first trial started. */
  get startTime(): string | undefined {
    return this.#startTime;
  }

  get isClockRunning(): boolean {
    return this.#clock.since !== undefined;
  }

  elapsedSeconds(now: number): number {
    const { seconds, since = now } = this.#clock;
    return seconds + Math.max(0, now - since) / 1000;
  }

  /** When `budget.duration` will be used up, if the clock keeps running. */
  *deadlines(): Generator<number> {
    const { since } = this.#clock;
    if (since !== undefined) yield since + Math.ceil(this.#secondsLeft * 1000);
  }

  isOutOfTime(now: number): boolean {
    return this.#secondsLeft <= 0 || this.deadlines().some((deadline) => deadline <= now);
  }

  /** The clock of the engine that stored `elapsedAt` may have been ahead of this one's. */
  onStart(now: number): void {
    if (this.#clock.since !== undefined) this.#clock.since = Math.min(this.#clock.since, now);
  }

  /** A trial has reported, so the clock runs. */
  onTrialRunning(now: number): void {
    this.#startTime ??= new Date(now).toISOString();
    if (this.isTraining) this.#clock.since ??= now;
  }

  stopClock(now: number): void {
    this.#clock = { seconds: this.elapsedSeconds(now) };
  }

  /** Only the first call counts. */
  startFinishing(finalState: FinalState): void {
    if (this.#stage.name === 'active') this.#stage = { name: 'finishing', ...finalState };
  }

  fail(cause: Cause<'experimentFailed'>): void {
    this.startFinishing({ phase: 'Failed', cause });
  }

  finish(finalState: FinalState): void {
    this.#stage = { name: 'finished', phase: finalState.phase, cause: finalState.cause };
  }

  resume(): void {
    if (this.#stage.name !== 'active') this.#stage = { name: 'active' };
  }

  get #secondsLeft(): number {
    const { duration } = this.#config.spec.budget;
    return duration === undefined ? Infinity : durationSeconds(duration) - this.#clock.seconds;
  }
}
