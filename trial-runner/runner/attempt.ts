import type { Outcome, Report } from '../protocol/notices.ts';
import type { Assignment } from '../protocol/orders.ts';
import { AttemptFiles } from './attempt-files.ts';
import type { RunnerContext } from './context.ts';
import { Control, durationHalt, type Halt, SHORT_GRACE_SECONDS } from './control.ts';
import { blankReport, reportFromElsewhere, writeFinalReport } from './final-report.ts';
import { HostLease } from './host-lease.ts';
import { DEFAULT_GRACE_SECONDS } from './host-pool.ts';
import { OutcomeError, outcomeOf, outcomeOfError } from './outcomes.ts';
import { findResumePoint } from './resume-point.ts';
import { DEFAULT_SILENCE_SECONDS } from './silence.ts';
import { Training } from './training.ts';

const EVENT_FLUSH_MILLISECONDS = 2000;
const STARTED_ELSEWHERE = outcomeOf(
  'StartedElsewhere',
  'Another worker had already started this attempt, and left no final report.',
);

/** One attempt in a runner. It owns the attempt's folder, its clock and the numbering of its reports. */
export class Attempt {
  readonly assignment: Assignment;
  readonly #runner: RunnerContext;
  readonly #control: Control;
  readonly #lease: HostLease;
  #files: AttemptFiles | undefined;
  #training: Training | undefined;
  /** Set in place of `#training` when an earlier attempt had already completed the trial. */
  #earlierCompletion: Report | undefined;
  #startTime: number | undefined;
  #flushTime = 0;
  #sequence = 0;
  /** How many steps the training had run when it was last published. */
  #publishedSteps: number | undefined;
  #writeFailure: Outcome | undefined;

  constructor(runner: RunnerContext, assignment: Assignment) {
    this.#runner = runner;
    this.assignment = assignment;
    this.#lease = new HostLease(runner.pool, runner.settings, runner.options);
    this.#control = new Control(assignment.judged, () => this.#lease.kill());
  }

  /** Resolves with the final report, once the slot is free. Never rejects. */
  async run(): Promise<Report> {
    const control = this.#control;
    const { root } = this.#runner.settings;
    const { trial, attempt, spentSeconds } = this.assignment;
    let outcome: Outcome;
    try {
      while (!this.#runner.started && !control.halt) await control.waitForChange();
      this.#startTime = this.#flushTime = performance.now();
      this.#files = AttemptFiles.claim(root, trial, attempt, this.#runner.openVolume());
      if (!this.#files) {
        control.close();
        return reportFromElsewhere(root, this.assignment, STARTED_ELSEWHERE);
      }
      outcome = await this.#train(this.#files);
    } catch (error) {
      const { killed } = this.#lease;
      outcome = outcomeOfError(error, root);
      if (outcome.kind === 'Crashed' || killed) outcome = control.outcomeInsteadOfCrash(killed) ?? outcome;
    }
    control.lockOutcome();
    await this.#lease.close();
    control.close();
    this.#tryWrite(() => this.#files?.close());

    const final = outcome.kind === 'Stopped' ? outcome : (this.#writeFailure ?? outcome);
    const report = { ...this.issueReport(), outcome: final };
    // If this write fails, the next attempt only has a little more to do.
    if (this.#files) this.#tryWrite(() => writeFinalReport(root, report, spentSeconds + report.seconds));
    return report;
  }

  halt(halt: Halt): void {
    // Before its first step there is nothing to save, and loading may take minutes.
    const graceSeconds = Math.min(halt.graceSeconds, this.#training?.hasStarted ? Infinity : SHORT_GRACE_SECONDS);
    this.#control.request({ ...halt, graceSeconds });
  }

  proceed(iteration: number): void {
    this.#control.proceed(iteration);
  }

  /** Makes a waiting attempt look again at the settings and the connection. */
  wake(): void {
    this.#control.wake();
  }

  /** Called a few times a second, so that a step needs no timer of its own. */
  tick(): void {
    this.#haltIfOutOfTime();
    this.#warnIfSilent();
    if (this.#training?.steps !== this.#publishedSteps) this.#publish();
    if (performance.now() - this.#flushTime < EVENT_FLUSH_MILLISECONDS) return;
    this.#flushTime = performance.now();
    this.#tryWrite(() => this.#files?.flushEvents());
  }

  uses(dir: string): boolean {
    return this.#training?.uses(dir) ?? false;
  }

  /** The attempt's state now, with the sequence number of the last report that was issued. */
  snapshot(): Report {
    const { trial, attempt } = this.assignment;
    const own = { trial, attempt, sequence: this.#sequence, seconds: this.#seconds() };
    if (this.#training) return { ...own, ...this.#training.summary() };
    return { ...(this.#earlierCompletion ?? blankReport(trial, attempt)), ...own };
  }

  /** A report for the engine. It has a new sequence number, and the results that it counts are on the volume. */
  issueReport(): Report {
    this.#tryWrite(() => this.#files?.sync());
    this.#sequence++;
    return this.snapshot();
  }

  async #train(files: AttemptFiles): Promise<Outcome> {
    const { assignment } = this;
    const runner = this.#runner;
    const { settings, options, notifier } = runner;
    const reader = { settings, volume: options.volume, sleep: (time: number) => this.#sleepUnlessHalted(time) };
    const from = await findResumePoint(reader, assignment, notifier);
    if ('completed' in from) {
      const { outcome, ...report } = from.completed;
      this.#earlierCompletion = { ...report, stepSeconds: 0 };
      return outcome;
    }
    const context = {
      runner,
      assignment,
      control: this.#control,
      lease: this.#lease,
      files,
      seconds: () => this.#seconds(),
      haltIfOutOfTime: () => this.#haltIfOutOfTime(),
      publish: () => this.#publish(),
    };
    this.#training = new Training(context, from);
    this.#haltIfOutOfTime();
    return this.#training.run();
  }

  async #sleepUnlessHalted(milliseconds: number): Promise<void> {
    const control = this.#control;
    if (!control.halt) await control.waitForChange(milliseconds);
    if (!control.halt) return;
    const { outcome } = control.halt;
    throw new OutcomeError({
      ...outcome,
      message: outcome.message ?? 'It was ended while it waited for a checkpoint.',
    });
  }

  #seconds(): number {
    return this.#startTime === undefined ? 0 : (performance.now() - this.#startTime) / 1000;
  }

  #haltIfOutOfTime(): void {
    const { settings, options } = this.#runner;
    if (settings.trialSeconds === undefined || !this.#training) return;
    if (this.assignment.spentSeconds + this.#seconds() < settings.trialSeconds) return;
    this.#control.request(durationHalt(settings.trialSeconds, options.graceSeconds ?? DEFAULT_GRACE_SECONDS));
  }

  #warnIfSilent(): void {
    const { options, notifier } = this.#runner;
    const wait = this.#lease.silence.describeLongWait(options.silenceSeconds ?? DEFAULT_SILENCE_SECONDS);
    if (!wait) return;
    const { trial, attempt, name } = this.assignment;
    const iteration = this.#training?.iteration ?? 0;
    const message = `${name} ${wait}. That is after iteration ${iteration}. It may be stuck: see its output.`;
    notifier.warn({ trial, reason: 'LongSilence', message }, `${trial}/${attempt}/${iteration}`);
  }

  #publish(): void {
    const { notifier } = this.#runner;
    this.#publishedSteps = this.#training?.steps;
    if (notifier.connected) notifier.send({ type: 'report', report: this.issueReport() });
  }

  /** A write that fails outside a step also ends the attempt, with an outcome that names the volume. */
  #tryWrite(write: () => void): void {
    try {
      write();
    } catch (error) {
      this.#writeFailure ??= outcomeOfError(error, this.#runner.settings.root);
      this.#control.request({ cause: 'writeFailure', outcome: this.#writeFailure, graceSeconds: SHORT_GRACE_SECONDS });
    }
  }
}
