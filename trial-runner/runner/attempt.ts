import type { Outcome, Report } from '../protocol/notices.ts';
import type { Assignment } from '../protocol/orders.ts';
import { AttemptFiles } from './attempt-files.ts';
import { Control, durationHalt, type Halt, SHORT_GRACE_SECONDS } from './control.ts';
import { blankReport, reportFromElsewhere, writeFinalReport } from './final-report.ts';
import { DEFAULT_GRACE_SECONDS } from './host-pool.ts';
import { findOrigin, type Origin } from './origin.ts';
import { Ending, outcomeOfError } from './outcomes.ts';
import { summarise } from './progress.ts';
import { Session } from './session.ts';
import { DEFAULT_SILENCE_SECONDS } from './silence.ts';
import { Training } from './training.ts';
import type { Worker } from './worker.ts';

const EVENT_FLUSH_MILLISECONDS = 2000;
const STARTED_ELSEWHERE: Outcome = {
  kind: 'Disrupted',
  reason: 'StartedElsewhere',
  message: 'Another worker had already started this attempt, and left no last report.',
};

/** One attempt's life in a runner: its claim on a folder, its clock and its reports. */
export class Attempt {
  readonly assignment: Assignment;
  readonly control: Control;
  readonly #worker: Worker;
  readonly #session: Session;
  #files: AttemptFiles | undefined;
  #origin: Origin | undefined;
  #training: Training | undefined;
  #startTime: number | undefined;
  #flushTime = 0;
  #stepSeconds = 0;
  #sequence = 0;
  #news = false;
  #fault: Outcome | undefined;

  constructor(worker: Worker, assignment: Assignment) {
    this.#worker = worker;
    this.assignment = assignment;
    this.#session = new Session(worker.pool, worker.settings, worker.options);
    this.control = new Control(assignment.judged, () => this.#session.kill());
  }

  /** Settles with the last report, once the slot is free. Never rejects. */
  async run(): Promise<Report> {
    const { root } = this.#worker.settings;
    const { trial, attempt, spentSeconds } = this.assignment;
    let outcome: Outcome;
    try {
      while (!this.#worker.started && !this.control.halt) await this.control.change();
      this.#startTime = this.#flushTime = performance.now();
      this.#files = AttemptFiles.claim(root, trial, attempt, this.#worker.openVolume());
      if (!this.#files) {
        this.control.close();
        return reportFromElsewhere(root, this.assignment, STARTED_ELSEWHERE);
      }
      outcome = await this.#train(this.#files);
    } catch (error) {
      outcome = outcomeOfError(error, root);
      if (outcome.kind === 'Crashed' || this.#session.killed)
        outcome = this.control.excuse(this.#session.killed) ?? outcome;
    }
    this.control.decide();
    await this.#session.close();
    this.control.close();
    this.#guard(() => this.#files?.close());

    const report = { ...this.report(), outcome: outcome.kind === 'Stopped' ? outcome : (this.#fault ?? outcome) };
    // Without this file a successor only has to do a little more.
    if (this.#files) this.#guard(() => writeFinalReport(root, report, spentSeconds + report.seconds));
    return report;
  }

  halt(halt: Halt): void {
    // Before its first step there is nothing to save, and loading may take minutes.
    const graceSeconds = Math.min(halt.graceSeconds, this.#training?.underway ? Infinity : SHORT_GRACE_SECONDS);
    this.control.request({ ...halt, graceSeconds });
  }

  /** Called a few times a second, which keeps timers off the path of a step. */
  tick(): void {
    this.#checkDuration();
    this.#checkSilence();
    if (this.#news) this.#publish();
    if (performance.now() - this.#flushTime < EVENT_FLUSH_MILLISECONDS) return;
    this.#flushTime = performance.now();
    this.#guard(() => this.#files?.flushEvents());
  }

  uses(dir: string): boolean {
    const own = this.#origin?.checkpoints.at(-1)?.attempt === this.assignment.attempt;
    return dir === this.#training?.source && !(own && this.#stepSeconds > 0);
  }

  report(): Report {
    const { trial, attempt } = this.assignment;
    const own = {
      trial,
      attempt,
      sequence: ++this.#sequence,
      seconds: this.#seconds(),
      stepSeconds: this.#stepSeconds,
    };
    const origin = this.#origin;
    if (!origin) return { ...blankReport(trial, attempt), ...own };
    if (origin.completed) return { ...origin.completed, ...own, outcome: undefined };
    this.#guard(() => this.#files?.settle());
    return { ...own, ...summarise(origin.progress, this.#worker.settings), checkpoints: [...origin.checkpoints] };
  }

  async #train(files: AttemptFiles): Promise<Outcome> {
    const { assignment, control } = this;
    const worker = this.#worker;
    const origin = await findOrigin({
      settings: worker.settings,
      assignment,
      volume: worker.options.volume,
      warn: (reason, message) => worker.warn({ trial: assignment.trial, reason, message }),
      pause: async (milliseconds) => {
        if (!control.halt) await control.change(milliseconds);
        if (!control.halt) return;
        const { kind, reason, message = 'It was ended while it waited for a checkpoint.' } = control.halt.outcome;
        throw new Ending(kind, reason, message);
      },
    });
    this.#origin = origin;
    if (origin.completed?.outcome) return origin.completed.outcome;
    this.#news = true;
    this.#checkDuration();
    const slot = {
      worker,
      assignment,
      control,
      session: this.#session,
      files,
      seconds: () => this.#seconds(),
      stepped: (seconds: number) => {
        this.#stepSeconds += seconds;
        this.#news = true;
        this.#checkDuration();
      },
      publish: () => this.#publish(),
    };
    this.#training = new Training(slot, origin);
    return this.#training.run();
  }

  #seconds(): number {
    return this.#startTime === undefined ? 0 : (performance.now() - this.#startTime) / 1000;
  }

  #checkDuration(): void {
    const { settings, options } = this.#worker;
    if (settings.trialSeconds === undefined || !this.#origin) return;
    if (this.assignment.spentSeconds + this.#seconds() < settings.trialSeconds) return;
    this.control.request(durationHalt(settings.trialSeconds, options.graceSeconds ?? DEFAULT_GRACE_SECONDS));
  }

  #checkSilence(): void {
    const wait = this.#session.silence.unusual(this.#worker.options.silenceSeconds ?? DEFAULT_SILENCE_SECONDS);
    if (!wait) return;
    const { trial, attempt, name } = this.assignment;
    const iteration = this.#origin?.progress.iteration ?? 0;
    const message = `${name} ${wait}. That is after iteration ${iteration}. It may hang: see its output.`;
    this.#worker.warn({ trial, reason: 'LongSilence', message }, `${trial}/${attempt}/${iteration}`);
  }

  #publish(): void {
    this.#news = false;
    if (this.#worker.connected) this.#worker.send({ type: 'report', report: this.report() });
  }

  /** A write that fails away from the steps still ends the attempt, and names the volume. */
  #guard(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.#fault ??= outcomeOfError(error, this.#worker.settings.root);
      this.control.request({ cause: 'fault', outcome: this.#fault, graceSeconds: SHORT_GRACE_SECONDS });
    }
  }
}
