import type { Outcome, Report } from '../../../trial-runner/protocol/notices.ts';
import type { Assignment, Settings } from '../../../trial-runner/protocol/orders.ts';
import { blankReport } from '../../../trial-runner/runner/final-report.ts';
import { summarise } from '../../../trial-runner/runner/progress.ts';
import type { Stage } from '../timing.ts';
import type { World } from '../world.ts';
import { Coroutine, type Steps } from './coroutine.ts';
import { GRACE_MS, type HaltCause, Halts, SHORT_GRACE_MS } from './halts.ts';
import { Interruption, type Slot, Training } from './training.ts';
import { claimFolder, findResumePoint, lostCompletion, type ResumePoint } from './volume.ts';

const REPORT_PERIOD_MS = 250;

/** The pod, as an attempt sees it. */
export interface Worker {
  readonly name: string;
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
  judged: number;
  /** It is in its slot. */
  running = false;
  readonly #world: World;
  readonly #worker: Worker;
  readonly #coroutine: Coroutine;
  #state?: ResumePoint;
  #completed?: Report;
  #training?: Training;
  #stage?: Stage | 'wait';
  #startTime?: number;
  #stepSeconds = 0;
  #sequence = 0;
  #reportIsDue = false;
  #killed = false;

  constructor(world: World, worker: Worker, assignment: Assignment) {
    this.#world = world;
    this.#worker = worker;
    this.assignment = assignment;
    this.judged = assignment.judged;
    this.halts = new Halts(world.timeline, () => this.#interrupt('timeout'));
    this.#coroutine = new Coroutine(world.timeline, this.#run());
  }

  get settings(): Settings {
    return this.#worker.settings;
  }

  get connected(): boolean {
    return this.#worker.connected;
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
    this.halts.add(cause, outcome, this.#training?.started ? graceMs : Math.min(graceMs, SHORT_GRACE_MS));
    this.wake();
  }

  wake(): void {
    if (this.#stage === 'wait') this.#coroutine.resume();
  }

  /** The trainable's process dies. */
  crash(): void {
    this.#interrupt('crash');
  }

  /** The runner dies too, so there is no final report. */
  kill(): void {
    this.#noteInterruption('kill');
    this.#coroutine.cancel();
    this.#setRunning(false);
  }

  /** Halts the attempt once `budget.trialDuration` is used up. Call it again when that changes. */
  watchDuration(): void {
    const { trialSeconds } = this.settings;
    if (trialSeconds === undefined || !this.running) return;
    const leftMs = Math.ceil(1000 * (trialSeconds - this.assignment.spentSeconds - this.#seconds));
    if (leftMs > 0) this.#world.timeline.after(leftMs, () => this.watchDuration());
    else {
      this.halts.add('duration', { kind: 'Completed', reason: 'TrialDuration' }, GRACE_MS);
      this.wake();
    }
  }

  nextReport(): Report {
    const { trial, attempt } = this.assignment;
    const own = { trial, attempt, sequence: ++this.#sequence, seconds: this.#seconds, stepSeconds: this.#stepSeconds };
    if (!this.#state) return { ...(this.#completed ?? blankReport(trial, attempt)), ...own, outcome: undefined };
    const { progress, checkpoints, canSave, canExport } = this.#state;
    return Object.assign(summarise(progress, this.settings), own, {
      checkpoints: [...checkpoints],
      canSave,
      canExport,
    });
  }

  *spend(stage: Stage): Steps<number> {
    const milliseconds = this.#world.timing(stage, this.assignment.trial);
    if (milliseconds === 0) return 0;
    this.#stage = stage;
    this.#world.onStage?.(this.#worker.name, stage, milliseconds);
    // The runner gives a host only so long to clean up.
    yield stage === 'cleanUp' ? Math.min(milliseconds, GRACE_MS) : milliseconds;
    return milliseconds;
  }

  *waitForOrder(milliseconds: number): Steps {
    this.#stage = 'wait';
    yield milliseconds;
    this.#stage = undefined;
  }

  stepped(seconds: number): void {
    this.#stepSeconds += seconds;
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
    const { trial, attempt, spentSeconds } = this.assignment;
    let report: Report;
    if (claimFolder(world, this.assignment)) {
      const outcome = yield* this.#train();
      this.halts.finalize();
      try {
        yield* this.spend('cleanUp');
      } catch (error) {
        if (!(error instanceof Interruption)) throw error;
      }
      report = { ...this.nextReport(), outcome };
      world.attempts.get(trial)?.set(attempt, { report, trialSeconds: spentSeconds + report.seconds });
    } else report = reportFromFolder(world, trial, attempt, { kind: 'Disrupted', reason: 'StartedElsewhere' });
    this.#setRunning(false);
    this.#worker.onAttemptEnded(report);
  }

  *#train(): Steps<Outcome> {
    const world = this.#world;
    this.#completed = lostCompletion(world, this.settings, this.assignment);
    if (this.#completed?.outcome) return this.#completed.outcome;
    this.#state = findResumePoint(world, this.settings, this.assignment);
    if (!this.#state) return { kind: 'Crashed', reason: 'CheckpointMissing' };
    this.#reportSoon();
    this.watchDuration();
    this.#training = new Training(world, this, this.#state);
    try {
      return yield* this.#training.run();
    } catch (error) {
      if (!(error instanceof Interruption)) throw error;
      if (error.outcome.kind !== 'Crashed') return error.outcome;
      const outcome = this.halts.outcomeAfter(error.outcome, this.#killed);
      if (outcome.kind === 'Crashed') world.history.crashes.push(this.assignment.trial);
      return outcome;
    }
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

  #interrupt(cause: 'crash' | 'timeout'): void {
    if (!this.running) return;
    this.#noteInterruption(cause);
    this.#killed ||= cause === 'timeout';
    this.#coroutine.interrupt(new Interruption({ kind: 'Crashed', reason: 'ProcessExited' }));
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
