import type { Outcome, Report } from '../../../trial-runner/protocol/notices.ts';
import type { Assignment, Settings } from '../../../trial-runner/protocol/orders.ts';
import { durationHalt } from '../../../trial-runner/runner/control.ts';
import { blankReport } from '../../../trial-runner/runner/final-report.ts';
import { OutcomeError, outcomeOf } from '../../../trial-runner/runner/outcomes.ts';
import { TIMES_THE_LONGEST } from '../../../trial-runner/runner/training.ts';
import type { AttemptTruth } from '../history.ts';
import type { Stage } from '../timing.ts';
import type { World } from '../world.ts';
import { Coroutine, type Steps } from './coroutine.ts';
import { GRACE_MS, type HaltCause, Halts, LAST_SAVE_GRACE_MS, SHORT_GRACE_MS } from './halts.ts';
import type { Slot } from './slot.ts';
import { behaviourOf } from './trainable.ts';
import { Training } from './training.ts';
import { claimFolder, findResumePoint, lostCompletion } from './volume.ts';
import { Watch } from './watch.ts';

const REPORT_PERIOD_MS = 250;
const HANGING_STAGES: unknown[] = ['startUp', 'load', 'step', 'save'];

/** The pod, as an attempt sees it. */
export interface Worker {
  readonly name: string;
  readonly plan: { revision: string };
  readonly settings: Settings;
  readonly connected: boolean;
  sendReport(report: Report): void;
  onAttemptEnded(report: Report): void;
}

/** How an attempt that did not run here has ended: as its folder says, or else with `outcome`. */
export function reportFromFolder(world: World, trial: number, attempt: number, outcome: Outcome): Report {
  const stored = world.attempts.get(trial)?.get(attempt);
  return stored?.report ?? { ...blankReport(trial, attempt), sequence: 2 ** 31, outcome };
}

/** A model of one attempt in a runner: its folder, its clock, its reports, and what interrupts it. */
export class Attempt implements Slot {
  readonly assignment: Assignment;
  readonly halts: Halts;
  readonly truth: AttemptTruth;
  judged: number;
  /** It is in its slot. */
  running = false;
  killed = false;
  readonly #world: World;
  readonly #worker: Worker;
  readonly #coroutine: Coroutine;
  readonly #watch: Watch;
  #completed?: Report;
  #training?: Training;
  #stage?: Stage | 'wait';
  #stageMs = 0;
  #longestStepMs = 0;
  #startTime?: number;
  #stepSeconds = 0;
  #sequence = 0;
  #reportIsDue = false;
  #hangs = false;

  constructor(world: World, worker: Worker, assignment: Assignment) {
    this.#world = world;
    this.#worker = worker;
    this.assignment = assignment;
    this.judged = assignment.judged;
    this.truth = { trial: assignment.trial, attempt: assignment.attempt, steps: [] };
    this.halts = new Halts(world.timeline, () => this.#interrupt('timeout'));
    this.#watch = new Watch(world.timeline, this);
    this.#coroutine = new Coroutine(world.timeline, this.#run());
  }

  get settings(): Settings {
    return this.#worker.settings;
  }

  get connected(): boolean {
    return this.#worker.connected;
  }

  get iteration(): number {
    return this.#training?.iteration ?? 0;
  }

  get hangs(): boolean {
    return this.#hangs && this.running;
  }

  start(): void {
    this.#setRunning(true);
    this.#startTime = this.#world.timeline.now;
    this.#coroutine.resume();
  }

  proceed(iteration: number): void {
    this.judged = Math.max(this.judged, iteration);
    this.wake();
  }

  halt(cause: HaltCause, outcome: Outcome, graceMs: number): void {
    this.#noteInterruption(cause === 'drain' ? 'drain' : 'halt');
    // Before its first step there is nothing to save.
    this.#request(cause, outcome, this.#training?.started ? graceMs : Math.min(graceMs, SHORT_GRACE_MS));
  }

  wake(): void {
    if (this.#stage === 'wait') this.#coroutine.resume();
  }

  /** The trainable's process dies. */
  crash(): void {
    this.#interrupt('crash');
  }

  /** The start-up, load, step or save in progress does not end until `recover`. False if there is none. */
  hang(): boolean {
    if (!this.running || !this.#watch.timer.wait || !HANGING_STAGES.includes(this.#stage)) return false;
    // The runner waits only so long for a command that has used its budget, and that is no hang.
    if (this.truth.ranOnAfter !== undefined) return false;
    this.#noteInterruption('hang');
    this.#hangs = true;
    this.#stageMs = Infinity;
    this.#coroutine.cancel();
    this.#watch.startTicking();
    return true;
  }

  recover(): void {
    if (this.hangs) this.#coroutine.resume();
  }

  /** The watch kills the process. */
  timeOut(why: string): void {
    this.truth.cutShort ??= 'kill';
    this.#interrupt('timeout', outcomeOf('TimedOut', why));
  }

  /** The runner dies too, so there is no final report. */
  kill(): void {
    this.#noteInterruption('kill');
    this.truth.cutShort ??= 'kill';
    this.#coroutine.cancel();
    this.#setRunning(false);
  }

  /** Halts the attempt once `budget.trialDuration` is used up. Call it again when that changes. */
  watchDuration(): void {
    const { trialSeconds } = this.settings;
    if (trialSeconds === undefined || !this.running) return;
    const leftMs = Math.ceil(1000 * (trialSeconds - this.assignment.spentSeconds - this.#seconds));
    if (leftMs > 0) {
      this.#world.timeline.after(leftMs, () => this.watchDuration());
      return;
    }
    const stepSeconds = this.#training?.msToSave ? Infinity : TIMES_THE_LONGEST * this.#watch.timer.longestStep;
    const { outcome, graceSeconds } = durationHalt(trialSeconds, stepSeconds, GRACE_MS / 1000);
    this.#request('duration', outcome, Math.ceil(1000 * graceSeconds));
  }

  nextReport(): Report {
    const { trial, attempt } = this.assignment;
    const own = { trial, attempt, sequence: ++this.#sequence, seconds: this.#seconds, stepSeconds: this.#stepSeconds };
    if (this.#training) return Object.assign(this.#training.summary(), own, { silence: this.#watch.silence });
    return { ...(this.#completed ?? blankReport(trial, attempt)), ...own, outcome: undefined };
  }

  *spend(stage: Stage, limitMs = Infinity): Steps<number> {
    const { stepSeconds = 0 } = stage === 'step' ? behaviourOf(this.settings) : {};
    const milliseconds = 1000 * stepSeconds + this.#world.timing(stage, this.assignment.trial);
    if (milliseconds === 0) return 0;
    this.#stage = stage;
    this.#stageMs = milliseconds;
    this.#world.onStage?.(this.#worker.name, stage, milliseconds);
    const end = this.#watch.begin(stage, milliseconds);
    try {
      yield Math.min(milliseconds, limitMs);
    } finally {
      this.#hangs = false;
      end();
    }
    if (milliseconds > limitMs && stage !== 'cleanUp') this.truth.cutShort ??= this.#whyTimedOut();
    return milliseconds;
  }

  *waitForOrder(milliseconds: number): Steps {
    this.#stage = 'wait';
    yield milliseconds;
    this.#stage = undefined;
  }

  stepped(seconds: number): void {
    this.#stepSeconds += seconds;
    this.#longestStepMs = Math.max(this.#longestStepMs, 1000 * seconds);
    this.#reportSoon();
  }

  sendReport(): void {
    this.#reportIsDue = false;
    if (this.connected) this.#worker.sendReport(this.nextReport());
  }

  get #seconds(): number {
    return this.#startTime === undefined ? 0 : (this.#world.timeline.now - this.#startTime) / 1000;
  }

  *#run(): Steps {
    const world = this.#world;
    const { trial, attempt, spentSeconds, template } = this.assignment;
    let report: Report;
    if (claimFolder(world, this.assignment)) {
      world.history.attempts.push(this.truth);
      const outcome = yield* this.#train();
      this.halts.finalize();
      try {
        // The runner gives a host only so long to clean up.
        yield* this.spend('cleanUp', GRACE_MS);
      } catch (error) {
        if (!(error instanceof OutcomeError)) throw error;
      }
      report = { ...this.nextReport(), silence: undefined, template, outcome };
      world.attempts.get(trial)?.set(attempt, { report, trialSeconds: spentSeconds + report.seconds });
    } else report = reportFromFolder(world, trial, attempt, { kind: 'Disrupted', reason: 'StartedElsewhere' });
    this.#setRunning(false);
    this.#worker.onAttemptEnded(report);
  }

  *#train(): Steps<Outcome> {
    const world = this.#world;
    this.#completed = lostCompletion(world, this.settings, this.assignment);
    if (this.#completed?.outcome) return this.#completed.outcome;
    const from = findResumePoint(world, this.settings, this.assignment);
    if (!from) return { kind: 'Crashed', reason: 'CheckpointMissing' };
    const wrong = world.wrongTemplates.get(this.#worker.plan.revision);
    if (wrong?.kind === 'Crashed') world.history.crashes.push(this.assignment.trial);
    if (wrong) {
      this.truth.cutShort = 'crash';
      return wrong;
    }
    this.truth.resumedAt = from.progress.iteration;
    this.#reportSoon();
    this.#training = new Training(world, this, from);
    this.watchDuration();
    try {
      return yield* this.#training.run();
    } catch (error) {
      if (!(error instanceof OutcomeError)) throw error;
      this.truth.cutShort ??= 'crash';
      if (error.outcome.kind !== 'Crashed') return error.outcome;
      const outcome = this.halts.outcomeAfter(error.outcome, this.killed);
      if (outcome.kind === 'Crashed' && outcome.reason !== 'VolumeFull')
        world.history.crashes.push(this.assignment.trial);
      return outcome;
    }
  }

  /** Killing the step would lose the model that scored the trial's value, so a step of the usual length may end. */
  #request(cause: HaltCause, outcome: Outcome, graceMs: number): void {
    const needed = this.#stage === 'save' ? LAST_SAVE_GRACE_MS : this.#training?.msToSave;
    const toSave = cause === 'stop' || cause === 'duration' ? needed : 0;
    if (cause === 'drop') this.truth.cutShort ??= 'drop';
    this.halts.add(cause, outcome, Math.max(graceMs, toSave ?? 0));
    this.wake();
  }

  #whyTimedOut(): AttemptTruth['cutShort'] {
    if (this.halts.isDraining) return 'kill';
    return { stage: this.#stage, milliseconds: this.#stageMs, longestStepMs: this.#longestStepMs };
  }

  /** The periodic report goes out whatever the attempt is doing then, also in the middle of a save. */
  #reportSoon(): void {
    if (this.#reportIsDue) return;
    this.#reportIsDue = true;
    const { timeline } = this.#world;
    timeline.after(REPORT_PERIOD_MS - (timeline.now % REPORT_PERIOD_MS), () => {
      if (!this.#reportIsDue || !this.running) return;
      this.#noteInterruption('report');
      this.sendReport();
    });
  }

  #interrupt(cause: 'crash' | 'timeout', outcome = outcomeOf('ProcessExited')): void {
    if (!this.running) return;
    this.#noteInterruption(cause);
    this.killed ||= cause === 'timeout';
    if (this.#stage !== 'cleanUp') this.truth.cutShort ??= cause === 'timeout' ? this.#whyTimedOut() : cause;
    this.#coroutine.interrupt(new OutcomeError(outcome));
  }

  #noteInterruption(what: string): void {
    if (this.#stage) this.#world.history.interruptions.add(`${what} in ${this.#stage}`);
  }

  #setRunning(running: boolean): void {
    this.#world.history.running += Number(running) - Number(this.running);
    this.running = running;
    this.#stage = undefined;
  }
}
