import type { Task } from '../protocol/orders.ts';
import { SILENCE_ADVICE } from './attempt-watch.ts';
import type { RunnerContext } from './context.ts';
import { CLEAN_UP } from './host-lease.ts';
import { DEFAULT_SILENCE_SECONDS, inWords, type SilenceTimer } from './silence.ts';

const TICK_MILLISECONDS = 250;
/** The experiment's end waits for an export, so even without `budget.stepTimeout` it gets only this many silences. */
const EXPORT_SILENCES = 2;

export interface Watched {
  readonly silence: SilenceTimer;
  /** Makes the task fail as `TimedOut`. Absent where the runner does the work itself. */
  abort?(why: string): void;
}

/** Watches one task for a hang, as an AttemptWatch does an attempt. */
export class TaskWatch {
  readonly #runner: RunnerContext;
  readonly #kind: Task['kind'];
  readonly #timer = setInterval(() => this.#tick(), TICK_MILLISECONDS);
  #watched: Watched | undefined;
  #silence: string | undefined;

  constructor(runner: RunnerContext, kind: Task['kind']) {
    this.#runner = runner;
    this.#kind = kind;
  }

  get silence(): string | undefined {
    return this.#silence;
  }

  follow(watched: Watched): void {
    this.#watched = watched;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #tick(): void {
    const watched = this.#watched;
    if (!watched) return;
    const { settings, notifier } = this.#runner;
    const { silenceSeconds = DEFAULT_SILENCE_SECONDS } = settings;
    const timeout = watched.abort && settings.stepTimeout?.seconds;
    const limit = timeout ?? (this.#kind === 'export' ? EXPORT_SILENCES * silenceSeconds : Infinity);
    const { wait } = watched.silence;
    if (wait && wait.what !== CLEAN_UP && wait.seconds >= limit) {
      const subject = `The ${this.#kind} task${wait.what === this.#kind ? '' : `'s ${wait.what}`}`;
      const source = timeout === undefined ? '. budget.stepTimeout can give it longer' : ' (budget.stepTimeout)';
      watched.abort?.(`${subject} took longer than ${inWords(limit)}${source}.`);
    }

    const isLong = timeout === undefined && watched.silence.describeLongWait(silenceSeconds) !== undefined;
    const taskIsSilent = isLong && watched.silence.isSilent(silenceSeconds);
    const advice = watched.abort ? SILENCE_ADVICE : 'It may be stuck: check the volume.';
    const message = `The ${this.#kind} task has run for ${inWords(silenceSeconds)}. ${advice}`;
    if (isLong) notifier.warn({ reason: 'LongSilence', message });
    if (taskIsSilent === (this.#silence !== undefined)) return;
    this.#silence = taskIsSilent ? message : undefined;
    notifier.send({ type: 'warning', reason: 'LongSilence', message, taskIsSilent });
  }
}
