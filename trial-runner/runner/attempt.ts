import { trialDir } from '../protocol/layout.ts';
import type { Outcome, Report } from '../protocol/notices.ts';
import type { Assignment } from '../protocol/orders.ts';
import { AttemptFiles } from './attempt-files.ts';
import { AttemptWatch } from './attempt-watch.ts';
import type { RunnerContext } from './context.ts';
import { Control, durationHalt, type Halt, SHORT_GRACE_SECONDS } from './control.ts';
import { blankReport, reportFromElsewhere, writeFinalReport } from './final-report.ts';
import { HostLease } from './host-lease.ts';
import { DEFAULT_GRACE_SECONDS } from './host-pool.ts';
import { clip, OutcomeError, outcomeOf, outcomeOfError } from './outcomes.ts';
import { resultCount } from './progress.ts';
import { findResumePoint } from './resume-point.ts';
import { trainFrom } from './resuming.ts';
import { TIMES_THE_LONGEST, Training } from './training.ts';
import { attemptsIn } from './volume.ts';

const EVENT_FLUSH_MILLISECONDS = 2000;
const STARTED_ELSEWHERE = outcomeOf(
  'StartedElsewhere',
  'Another worker had already started this attempt, and left no final report.',
);
const REPLACED = outcomeOf('StartedElsewhere', 'Another worker has started a later attempt of this trial.');

/** One attempt in a runner. It owns the attempt's folder, its clock and the numbering of its reports. */
export class Attempt {
  readonly assignment: Assignment;
  readonly #runner: RunnerContext;
  readonly #control: Control;
  readonly #lease: HostLease;
  readonly #watch: AttemptWatch;
  #files: AttemptFiles | undefined;
  #training: Training | undefined;
  /** Set in place of `#training` when an earlier attempt had already completed the trial. */
  #earlierCompletion: Report | undefined;
  #startTime: number | undefined;
  #flushTime = 0;
  #sequence = 0;
  /** The training's revision when it was last published. */
  #publishedRevision: number | undefined;
  #isOutOfTime = false;
  #writeFailure: Outcome | undefined;

  constructor(runner: RunnerContext, assignment: Assignment) {
    this.#runner = runner;
    this.assignment = assignment;
    this.#lease = new HostLease(runner.pool, runner.settings, runner.options);
    this.#control = new Control(assignment.judged, (cause) => this.#kill(cause));
    this.#watch = new AttemptWatch({ runner, assignment, control: this.#control, lease: this.#lease });
  }

  /** Resolves with the final report, once the slot is free. Never rejects. */
  async run(): Promise<Report> {
    const control = this.#control;
    const { root } = this.#runner.settings;
    const { trial, attempt, spentSeconds, template } = this.assignment;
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
      outcome = this.#blame(outcomeOfError(error, root));
    }
    control.lockOutcome();
    await this.#lease.close();
    control.close();
    this.#tryWrite(() => this.#files?.close());

    const final = outcome.kind === 'Stopped' ? outcome : (this.#writeFailure ?? outcome);
    const report = { ...this.issueReport(), silence: undefined, template, outcome: final };
    // If this write fails, the next attempt only has a little more to do.
    if (this.#files) this.#tryWrite(() => writeFinalReport(root, report, spentSeconds + report.seconds));
    return report;
  }

  halt(halt: Halt): void {
    // Before its first step there is nothing to save, and loading may take minutes.
    const graceSeconds = Math.min(halt.graceSeconds, this.#training?.hasStarted ? Infinity : SHORT_GRACE_SECONDS);
    this.#request({ ...halt, graceSeconds });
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
    const hasNews = this.#watch.tick(this.#training?.iteration ?? 0);
    if (hasNews || this.#training?.revision !== this.#publishedRevision) this.#publish();
    if (performance.now() - this.#flushTime < EVENT_FLUSH_MILLISECONDS) return;
    this.#flushTime = performance.now();
    this.#tryWrite(() => this.#files?.flushEvents());
    this.#tryWrite(() => this.#haltIfReplaced());
  }

  uses(dir: string): boolean {
    return this.#training?.uses(dir) ?? false;
  }

  /** The attempt's state now, with the sequence number of the last report that was issued. */
  snapshot(): Report {
    const { trial, attempt } = this.assignment;
    const own = { trial, attempt, sequence: this.#sequence, seconds: this.#seconds(), silence: this.#watch.silence };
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
    // Until this attempt has taken a step, the earlier ones show how long one takes.
    if (resultCount(from.progress) > 0)
      this.#lease.silence.record('step', from.progress.totalSeconds / resultCount(from.progress));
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
    return trainFrom(from, context, reader, (point, onLoaded) => {
      this.#training = new Training(context, point, onLoaded);
      this.#haltIfOutOfTime();
      return this.#training;
    });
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

  /**
   * A pod that is cut off gets no order to drop its attempt. The volume shows when its trial has gone on elsewhere, and
   * the two must not both write to the trial's `logs/`.
   */
  #haltIfReplaced(): void {
    const { notifier, settings } = this.#runner;
    const { trial, attempt } = this.assignment;
    if (notifier.connected || !attemptsIn(trialDir(settings.root, trial)).some((other) => other > attempt)) return;
    this.#control.request({ cause: 'drop', outcome: REPLACED, graceSeconds: SHORT_GRACE_SECONDS });
  }

  #haltIfOutOfTime(): void {
    const { settings, options } = this.#runner;
    if (settings.trialSeconds === undefined || !this.#training || this.#isOutOfTime) return;
    if (this.assignment.spentSeconds + this.#seconds() < settings.trialSeconds) return;
    this.#isOutOfTime = true;
    // Only a model that would be lost is worth the whole grace period.
    const stepSeconds =
      this.#training.secondsToSave > 0 ? Infinity : TIMES_THE_LONGEST * this.#lease.silence.longestStep;
    this.#request(durationHalt(settings.trialSeconds, stepSeconds, options.graceSeconds ?? DEFAULT_GRACE_SECONDS));
  }

  /** Killing the step would lose the model that scored the trial's value, so a step of the usual length may end. */
  #request(halt: Halt): void {
    const toSave = halt.cause === 'stop' || halt.cause === 'duration' ? this.#training?.secondsToSave : 0;
    this.#control.request({ ...halt, graceSeconds: Math.max(halt.graceSeconds, toSave ?? 0) });
  }

  #kill(cause: Halt['cause']): void {
    const { wait } = this.#lease.silence;
    if (cause === 'duration' && wait) this.#lease.abort(`It was killed in a ${wait.what}.`);
    else this.#lease.kill();
  }

  /** A halt may explain a failure. It then gives the outcome, and a hang adds its stack. */
  #blame(failure: Outcome): Outcome {
    const { killed } = this.#lease;
    const halted = failure.kind === 'Crashed' || killed ? this.#control.outcomeInsteadOfCrash(killed) : undefined;
    if (!halted || failure.reason !== 'TimedOut') return halted ?? failure;
    if (halted.kind === 'Paused') {
      const { trial, name } = this.assignment;
      const message = `${name} is paused with nothing saved, and will repeat what it trained since its last checkpoint. ${failure.message}`;
      this.#runner.notifier.warn({ trial, reason: 'CannotCheckpoint', message }, 'killed');
    }
    return { ...halted, message: clip([halted.message, failure.message].filter(Boolean).join('\n')) };
  }

  #publish(): void {
    const { notifier } = this.#runner;
    this.#publishedRevision = this.#training?.revision;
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
