import { join } from 'node:path';
import { attemptDir, RESCUE_FOLDER } from '../protocol/layout.ts';
import type { Outcome, Report } from '../protocol/notices.ts';
import { type Assignment, isDecisionPoint } from '../protocol/orders.ts';
import type { AttemptFiles } from './attempt-files.ts';
import { Checkpointer } from './checkpointer.ts';
import type { RunnerContext } from './context.ts';
import type { Control } from './control.ts';
import { DecisionWait } from './decision-wait.ts';
import { flatten, type Metrics } from './flatten.ts';
import { configOf, type HostLease, type Loaded, startRequest } from './host-lease.ts';
import { MetricSources } from './metric-sources.ts';
import { OutcomeError, outcomeOf } from './outcomes.ts';
import { needsMark, type Progress, type Result, summarise, withMark, withMetrics } from './progress.ts';
import { ResultChecker } from './result-checker.ts';
import { checkpointToLoad, type ResumePoint, usableRescue } from './resume-point.ts';
import { stepsAhead } from './steps-ahead.ts';
import { afterResult, divergedValue } from './stop-rules.ts';

const RETURNED = { reason: 'Returned', message: 'The trainable has run to its end' } as const;

/** What a Training needs from its attempt. */
export interface AttemptContext {
  readonly runner: RunnerContext;
  readonly assignment: Assignment;
  readonly control: Control;
  readonly lease: HostLease;
  readonly files: AttemptFiles;
  /** The attempt's time in its slot. */
  seconds(): number;
  /** Halts the attempt if the trial has used up `budget.trialDuration`. */
  haltIfOutOfTime(): void;
  /** Sends a report now. */
  publish(): void;
}

/** What exists once the host has set the trainable up. */
interface Started {
  readonly loaded: Loaded;
  readonly checkpointer: Checkpointer;
}

/** Runs a trainable step by step, from a resume point to an outcome. It alone owns the trial's progress. */
export class Training {
  readonly #attempt: AttemptContext;
  readonly #from: ResumePoint;
  readonly #checker: ResultChecker;
  readonly #decision: DecisionWait;
  readonly #sources: MetricSources | undefined;
  #progress: Progress;
  #steps = 0;
  #stepSeconds = 0;
  #loadedDir: string | undefined;
  #started: Started | undefined;

  constructor(attempt: AttemptContext, from: ResumePoint) {
    const { runner, assignment, control } = attempt;
    this.#attempt = attempt;
    this.#from = from;
    this.#progress = from.progress;
    this.#loadedDir = from.load?.dir;
    this.#checker = new ResultChecker(runner, assignment, from.progress.values);
    this.#decision = new DecisionWait(runner, assignment, control);
    const { scrape, prometheus } = runner.settings.metrics ?? {};
    if (scrape || prometheus?.length) this.#sources = new MetricSources(runner, assignment);
  }

  get iteration(): number {
    return this.#progress.iteration;
  }

  /** How many steps this attempt has run. */
  get steps(): number {
    return this.#steps;
  }

  /** The trainable is set up, so there may be work to save. */
  get hasStarted(): boolean {
    return this.#started !== undefined;
  }

  /** A lazy loader may still read the checkpoint that it loaded, until the attempt has stepped and saved its own. */
  uses(dir: string): boolean {
    const hasOwn = this.#started?.checkpointer.checkpoints.at(-1)?.attempt === this.#attempt.assignment.attempt;
    return dir === this.#loadedDir && !(hasOwn && this.#stepSeconds > 0);
  }

  summary(): Omit<Report, 'trial' | 'attempt' | 'sequence' | 'seconds'> {
    const { checkpoints, canSave } = this.#started?.checkpointer ?? this.#from;
    const { canExport } = this.#started?.loaded ?? this.#from;
    return {
      stepSeconds: this.#stepSeconds,
      ...summarise(this.#progress, this.#attempt.runner.settings),
      ...(canSave !== undefined && { canSave }),
      ...(canExport !== undefined && { canExport }),
      checkpoints: [...checkpoints],
    };
  }

  async run(): Promise<Outcome> {
    const { writtenBy } = this.#from;
    if (writtenBy !== undefined && this.#markDecisionPoint(writtenBy) && !this.#outcome()) this.#attempt.publish();
    const atOnce = this.#outcome();
    if (atOnce) return this.#checkObjectives(atOnce);

    const started = await this.#start();
    let outcome = this.#outcome();
    for (; !outcome; outcome = this.#outcome()) {
      if (this.#decision.isPending && (await this.#decision.wait(() => !!this.#outcome())) === 'recheck') continue;
      await this.#step(started);
    }
    await this.#saveAtEnd(started.checkpointer, outcome);
    return this.#checkObjectives(outcome);
  }

  /** How the attempt ends, if it must end at this step boundary. */
  #outcome(): Outcome | undefined {
    const { control, runner } = this.#attempt;
    if (control.mustNotSave) return control.halt?.outcome;
    const { finish, iteration } = this.#progress;
    if (finish) return outcomeOf(finish.reason, finish.message);
    if (iteration >= (runner.settings.iterations ?? Infinity)) return outcomeOf('IterationsReached');
    return control.halt?.outcome;
  }

  async #start(): Promise<Started> {
    const { runner, assignment, lease, files } = this.#attempt;
    const { settings } = runner;
    const config = configOf(settings, assignment);
    const rescueDir = join(attemptDir(settings.root, assignment.trial, assignment.attempt), RESCUE_FOLDER);
    const loaded = await lease.open(files.output.write, ({ kind }) => {
      const checkpoint = checkpointToLoad(this.#from, kind, config);
      this.#loadedDir = checkpoint?.dir;
      const canRescue = settings.durable && kind === 'class';
      return { ...startRequest(settings, assignment, config, checkpoint), ...(canRescue && { rescueDir }) };
    });
    const rescue = usableRescue(this.#from, loaded.kind);
    if (rescue) this.#progress = rescue.progress;
    const target = { settings, assignment, lease, loaded, config };
    const started = { loaded, checkpointer: new Checkpointer(target, { ...this.#from, progress: this.#progress }) };
    this.#started = started;
    if (rescue) await this.#atBoundary(started, rescue.result, true);
    return started;
  }

  async #step(started: Started): Promise<void> {
    const { lease, files, runner, assignment } = this.#attempt;
    const mayRunAhead = started.loaded.kind === 'class' && !this.#sources;
    const ahead = mayRunAhead ? stepsAhead(runner.settings, assignment, this.iteration) : 0;
    let reply = await lease.call({ type: 'step', ahead }, 'result', 'finished');
    for (let left = ahead; reply.type === 'result' && reply.more && left > 0; left--) {
      // The model is already past this result, so the attempt can neither save nor end here.
      this.#countStep(reply.seconds);
      this.#record(started, { metrics: flatten(reply.metrics), seconds: reply.seconds });
      reply = await lease.call({ type: 'step' }, 'result', 'finished');
    }
    const metrics = flatten(reply.metrics ?? {});
    if (reply.type === 'result') {
      await this.#sources?.addTo(metrics, this.#attempt.seconds());
      this.#countStep(reply.seconds);
      const result = { metrics, seconds: reply.seconds, done: reply.done || undefined };
      return this.#atBoundary(started, result, reply.wantsSave ?? false);
    }
    this.#progress = { ...this.#progress, finish: RETURNED };
    if (Object.keys(metrics).length === 0) return;
    files.append(this.iteration, { metrics, seconds: 0 }, true);
    this.#progress = withMetrics(this.#progress, runner.settings, assignment.attempt, metrics);
    this.#checkMetrics(metrics);
  }

  #countStep(seconds: number): void {
    this.#steps++;
    this.#stepSeconds += seconds;
    this.#attempt.haltIfOutOfTime();
  }

  #record({ loaded }: Started, result: Result): void {
    const { files, runner, assignment } = this.#attempt;
    files.append(this.iteration + 1, result);
    const progress = afterResult(this.#progress, runner.settings, assignment.attempt, result);
    const hasReturned = progress.finish?.reason === 'Done' && loaded.kind !== 'class' && !result.metrics.done;
    this.#progress = hasReturned ? { ...progress, finish: RETURNED } : progress;
    this.#checkMetrics(result.metrics);
  }

  /** Handles a result at which the host waits: records it, saves if that is due, and marks a decision point. */
  async #atBoundary(started: Started, result: Result, wantsSave: boolean): Promise<void> {
    const { assignment, control } = this.#attempt;
    const { checkpointer } = started;
    this.#record(started, result);
    if (control.mustNotSave) return;

    const progress = this.#progress;
    checkpointer.onResult(progress, wantsSave);
    const needed = assignment.pace?.checkpoint === true && isDecisionPoint(assignment.pace, progress.iteration);
    const saved = (needed || checkpointer.isDue(progress)) && (await checkpointer.save(progress));
    // A function that returns its last result has no later iteration that could need the checkpoint.
    if (needed && !checkpointer.isSaved(progress) && progress.finish?.reason !== 'Returned') {
      const problem = `The scheduler needs a checkpoint, but ${checkpointer.whyNotSaved(progress)}.`;
      const solution = "Save the model's state, or use a scheduler that only stops.";
      throw new OutcomeError(outcomeOf('CannotCheckpoint', `${problem} ${solution}`));
    }
    const marked = this.#markDecisionPoint(assignment.attempt);
    // If the attempt ends here, its final report follows at once.
    if ((saved || marked) && !this.#outcome()) this.#attempt.publish();
  }

  /** Returns whether the current iteration is a decision point that the scheduler must see. */
  #markDecisionPoint(attempt: number): boolean {
    const points = this.#attempt.assignment.pace;
    if (!needsMark(this.#progress, points)) return false;
    this.#progress = withMark(this.#progress, attempt, points);
    this.#decision.onDecisionPoint(this.iteration);
    return true;
  }

  async #saveAtEnd(checkpointer: Checkpointer, outcome: Outcome): Promise<void> {
    const { control, runner, assignment } = this.#attempt;
    const willResume = control.isResumable && outcome.kind !== 'Completed';
    if (!control.mustNotSave && (willResume || runner.settings.checkpoints.atEnd)) {
      control.allowSave();
      await checkpointer.save(this.#progress);
    }
    if (outcome.kind !== 'Paused' || checkpointer.isSaved(this.#progress)) return;
    const cause = checkpointer.whyNotSaved(this.#progress);
    const message = `${assignment.name} is paused, and will repeat iterations, since ${cause}.`;
    runner.notifier.warn({ trial: assignment.trial, reason: 'CannotCheckpoint', message }, 'pause');
  }

  #checkMetrics(metrics: Metrics): void {
    const { settings } = this.#attempt.runner;
    const value = divergedValue(settings, { metrics });
    if (value !== undefined) {
      const message = `${settings.objectives[0]?.metric} is ${value} at iteration ${this.iteration}`;
      throw new OutcomeError(outcomeOf('Diverged', message));
    }
    this.#checker.onResult(metrics, this.#hasObjective);
  }

  /** A trial that completes without its first objective fails. Any other missing objective gives a warning. */
  #checkObjectives(outcome: Outcome): Outcome {
    if (outcome.kind !== 'Completed' || (this.iteration === 0 && !this.hasStarted)) return outcome;
    if (!this.#hasObjective) return this.#checker.objectiveMissing();
    this.#checker.onCompleted();
    return outcome;
  }

  get #hasObjective(): boolean {
    return this.#attempt.runner.settings.objectives.length === 0 || this.#progress.curve.seen > 0;
  }
}
