import { join } from 'node:path';
import type { HostRequest } from '../protocol/host.ts';
import { attemptDir, RESCUE_FOLDER } from '../protocol/layout.ts';
import type { Outcome, Report } from '../protocol/notices.ts';
import type { Assignment } from '../protocol/orders.ts';
import type { AttemptFiles } from './attempt-files.ts';
import { Checkpointer, type Offer } from './checkpointer.ts';
import { awaitExit } from './command-exit.ts';
import type { RunnerContext } from './context.ts';
import { type Control, SAVE_GRACE_SECONDS } from './control.ts';
import { DecisionWait } from './decision-wait.ts';
import { withDiskCause } from './disks.ts';
import { flatten } from './flatten.ts';
import { configOf, type HostLease, type Loaded, startRequest } from './host-lease.ts';
import { hasUsedBudget, isAtLastMark } from './marks.ts';
import { MetricSources } from './metric-sources.ts';
import { checkMissedCheckpoint } from './missed-checkpoint.ts';
import { OptunaTrial } from './optuna-trial.ts';
import { clip, OutcomeError, outcomeOf } from './outcomes.ts';
import { type Result, summarise } from './progress.ts';
import { Recorder } from './recorder.ts';
import { checkpointToLoad, type ResumePoint, usableRescue } from './resume-point.ts';
import { stepsAhead } from './steps-ahead.ts';

/** A step that takes this many times the longest so far is not worth waiting for. */
export const TIMES_THE_LONGEST = 3;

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

/** Runs a trainable step by step, from a resume point to an outcome. */
export class Training {
  readonly #attempt: AttemptContext;
  readonly #from: ResumePoint;
  readonly #recorder: Recorder;
  readonly #decision: DecisionWait;
  readonly #sources: MetricSources | undefined;
  readonly #optuna: OptunaTrial | undefined;
  readonly #onLoaded: (() => void) | undefined;
  #steps = 0;
  #stepSeconds = 0;
  #longestStep = 0;
  #hasExited = false;
  #loadedDir: string | undefined;
  #started: Started | undefined;

  /** `onLoaded` is called when the first step has shown that the trainable could load. */
  constructor(attempt: AttemptContext, from: ResumePoint, onLoaded?: () => void) {
    const { runner, assignment, control } = attempt;
    this.#attempt = attempt;
    this.#from = from;
    this.#onLoaded = onLoaded;
    this.#loadedDir = from.load?.dir;
    this.#recorder = new Recorder(attempt, from.progress);
    this.#decision = new DecisionWait(runner, assignment, control);
    if (runner.settings.trainable.style) this.#optuna = new OptunaTrial(assignment, runner.notifier);
    const { scrape, prometheus } = runner.settings.metrics ?? {};
    if (scrape || prometheus?.length) this.#sources = new MetricSources(runner, assignment);
  }

  get iteration(): number {
    return this.#recorder.progress.iteration;
  }

  /** Rises whenever there is more to report. */
  get revision(): number {
    return this.#steps + (this.#optuna?.revision ?? 0);
  }

  /** A class loads before its first step, and a function or a command inside it. */
  get hasLoaded(): boolean {
    return this.#steps > 0 || this.#started?.loaded.kind === 'class';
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

  /** How long a save or step in progress may still take, if letting it end would save a model that has no checkpoint. */
  get secondsToSave(): number {
    if (this.#started?.checkpointer.isSaving) return SAVE_GRACE_SECONDS;
    const mayGain = this.#started?.checkpointer.wouldSaveAtEnd(this.#recorder.progress);
    return mayGain ? TIMES_THE_LONGEST * this.#longestStep : 0;
  }

  summary(): Omit<Report, 'trial' | 'attempt' | 'sequence' | 'seconds'> {
    const { checkpoints, canSave } = this.#started?.checkpointer ?? this.#from;
    const { canExport } = this.#started?.loaded ?? this.#from;
    const isCommand = this.#started?.loaded.kind === 'command';
    return {
      stepSeconds: this.#stepSeconds,
      ...summarise(this.#recorder.progress, this.#attempt.runner.settings),
      ...(canSave !== undefined && { canSave }),
      ...(canExport !== undefined && { canExport }),
      ...(isCommand && (this.#hasExited ? { trainedOn: this.#recorder.trainedOn } : { interrupted: true })),
      ...(this.#optuna && { asked: this.#optuna.asked }),
      checkpoints: [...checkpoints],
    };
  }

  async run(): Promise<Outcome> {
    const atOnce = this.#outcome();
    if (atOnce)
      return atOnce.kind === 'Completed' && this.iteration > 0 ? this.#recorder.checkCompleted(atOnce) : atOnce;
    if (isAtLastMark(this.#recorder.progress)) {
      this.#awaitDecision();
      this.#attempt.publish();
    }

    try {
      const started = await this.#start();
      let outcome = this.#outcome();
      for (; !outcome; outcome = this.#outcome()) {
        if (this.#decision.isPending && (await this.#decision.wait(() => !!this.#outcome())) === 'recheck') continue;
        if (!(await started.checkpointer.saveInCase(this.#recorder.progress)) || !this.#outcome())
          await this.#step(started);
      }
      if (this.#optuna) outcome = await this.#prune(started, this.#optuna, outcome);
      await this.#saveAtEnd(started.checkpointer, outcome);
      return outcome.kind === 'Completed' ? await this.#complete(started, outcome) : outcome;
    } catch (error) {
      if (!(error instanceof OutcomeError)) throw error;
      const { root } = this.#attempt.runner.settings;
      const { trial, attempt } = this.#attempt.assignment;
      const saveBytes = this.#started?.checkpointer.saveBytes;
      throw new OutcomeError(withDiskCause(error.outcome, { root, dir: attemptDir(root, trial, attempt), saveBytes }));
    } finally {
      await this.#started?.checkpointer.dropUncommitted();
    }
  }

  /** How the attempt ends, if it must end at this step boundary. */
  #outcome(): Outcome | undefined {
    const { control, runner } = this.#attempt;
    if (control.mustNotSave) return control.halt?.outcome;
    const { progress } = this.#recorder;
    if (progress.finish) return outcomeOf(progress.finish.reason, progress.finish.message);
    if (this.#optuna?.pruned) return control.halt?.cause === 'stop' ? control.halt.outcome : this.#optuna.pruned;
    if (hasUsedBudget(progress, runner.settings)) return outcomeOf('IterationsReached');
    return control.halt?.outcome;
  }

  async #start(): Promise<Started> {
    const { runner, assignment, lease, files } = this.#attempt;
    const { settings } = runner;
    const config = configOf(settings, assignment);
    const rescueDir = join(attemptDir(settings.root, assignment.trial, assignment.attempt), RESCUE_FOLDER);
    const loaded = await lease.open(files.writeOutput, ({ kind }) => {
      const checkpoint = checkpointToLoad(this.#from, kind, config);
      this.#loadedDir = checkpoint?.dir;
      const canRescue = settings.durable && kind === 'class';
      return { ...startRequest(settings, assignment, config, checkpoint), ...(canRescue && { rescueDir }) };
    });
    const rescue = usableRescue(this.#from, loaded.kind);
    if (rescue) this.#recorder.startFrom(rescue.progress);
    const target = { settings, assignment, lease, loaded, config, notifier: runner.notifier };
    const checkpointer = new Checkpointer(target, { ...this.#from, progress: this.#recorder.progress });
    const started = { loaded, checkpointer };
    this.#started = started;
    if (rescue) await this.#atBoundary(started, rescue.result, { wantsSave: true });
    return started;
  }

  /** As in Optuna, a pruned objective ends itself: it raises TrialPruned, or returns a value after all. */
  async #prune(started: Started, optuna: OptunaTrial, outcome: Outcome): Promise<Outcome> {
    const { control } = this.#attempt;
    if (outcome.reason !== 'Outperformed') return outcome;
    control.allowSave();
    while (!optuna.pruned && !this.#recorder.progress.finish && !control.mustNotSave) await this.#step(started, true);
    return this.#outcome() ?? outcome;
  }

  /** The host's next result, or its end. */
  async #callStep(request: Extract<HostRequest, { type: 'step' }>) {
    for (;;) {
      const reply = await this.#attempt.lease.call(request, 'result', 'finished', 'suggested', 'attribute');
      if (reply.type === 'suggested') this.#optuna?.onSuggested(reply);
      else if (reply.type === 'attribute') this.#optuna?.onAttribute(reply);
      else return reply;
    }
  }

  async #step(started: Started, prune?: true): Promise<void> {
    const { lease, runner, assignment } = this.#attempt;
    const mayRunAhead = started.loaded.kind === 'class' && !this.#sources;
    const ahead = mayRunAhead ? stepsAhead(runner.settings, assignment, this.iteration) : 0;
    let reply = await this.#callStep({ type: 'step', ahead, prune });
    for (let left = ahead; reply.type === 'result' && reply.more && left > 0; left--) {
      // The model is already past this result, so the attempt can neither save nor end here.
      this.#countStep(reply.seconds);
      this.#recorder.onResult({ metrics: flatten(reply.metrics), seconds: reply.seconds }, 'class');
      reply = await lease.call({ type: 'step' }, 'result', 'finished');
    }
    const metrics = flatten(reply.metrics ?? {});
    if (reply.type === 'finished') {
      this.#hasExited = true;
      if (this.#optuna && reply.pruned !== undefined) return this.#optuna.onPruned(reply.pruned);
      return this.#recorder.onReturned(metrics, reply.hint);
    }
    await this.#sources?.addTo(metrics, this.#attempt.seconds());
    this.#countStep(reply.seconds);
    const { seconds, done, undecidable } = reply;
    return this.#atBoundary(started, { metrics, seconds, done: done || undefined, undecidable }, reply);
  }

  #countStep(seconds: number): void {
    if (this.#steps++ === 0) this.#onLoaded?.();
    this.#stepSeconds += seconds;
    this.#longestStep = Math.max(this.#longestStep, seconds);
    this.#attempt.haltIfOutOfTime();
  }

  /** Handles a result at which the host waits: records it, saves if that is due, and marks decision points. */
  async #atBoundary({ loaded, checkpointer }: Started, result: Result, offer: Offer): Promise<void> {
    const { assignment, control } = this.#attempt;
    this.#recorder.onResult(result, loaded.kind);
    if (control.mustNotSave) return;

    const { progress } = this.#recorder;
    checkpointer.onResult(progress, offer);
    const needed = assignment.pace?.checkpoint === true && progress.pending !== undefined;
    // After a halt, a save that is due here is the last one.
    control.allowSave();
    const wanted = assignment.pace?.checkpointIfPossible === true && progress.pending !== undefined;
    const saved = (needed || wanted || checkpointer.isDue(progress)) && (await checkpointer.save(progress));
    if (needed && !saved) return checkMissedCheckpoint(this.#attempt, checkpointer, progress, false);
    const marked = this.#recorder.mark();
    if (marked) this.#awaitDecision();
    // If the attempt ends here, its final report follows at once.
    if ((saved || marked) && !this.#outcome()) this.#attempt.publish();
  }

  #awaitDecision(): void {
    this.#decision.onDecisionPoint(this.#recorder.progress.marks.at(-1)?.iteration ?? 0);
  }

  async #saveAtEnd(checkpointer: Checkpointer, outcome: Outcome): Promise<void> {
    const { control, runner, assignment } = this.#attempt;
    const { progress } = this.#recorder;
    const willResume = control.isResumable && outcome.kind !== 'Completed';
    if (!control.mustNotSave && (willResume || runner.settings.checkpoints.atEnd)) {
      control.allowSave();
      await checkpointer.saveLast(progress);
    }
    if (outcome.kind !== 'Paused' || checkpointer.isSaved(progress)) return;
    const message = `${assignment.name} is paused, and will repeat iterations, since ${checkpointer.whyNotSaved(progress)}.`;
    runner.notifier.warn({ trial: assignment.trial, reason: 'CannotCheckpoint', message }, 'pause');
  }

  async #complete({ loaded, checkpointer }: Started, outcome: Outcome): Promise<Outcome> {
    const recorder = this.#recorder;
    this.#optuna?.onCompleted(outcome);
    if (recorder.progress.pending) checkMissedCheckpoint(this.#attempt, checkpointer, recorder.progress, true);
    const isAtItsEnd = outcome.reason === 'Done' || hasUsedBudget(recorder.progress, this.#attempt.runner.settings);
    let message: string | undefined;
    // A framework's callback says that it is done when the script is about to save its own files.
    const saysDone = outcome.reason === 'Done' && this.#attempt.runner.settings.trainable.framework !== undefined;
    if (loaded.kind === 'command' && !this.#hasExited && isAtItsEnd && (saysDone || !checkpointer.isOffered)) {
      message = await awaitExit({ ...this.#attempt, recorder }, TIMES_THE_LONGEST * this.#longestStep);
      this.#hasExited = message === undefined;
    }
    // A time limit may have come before the checkpoint that these points wait for.
    if (outcome.reason !== 'TrialDuration') recorder.mark();
    return recorder.checkCompleted(message === undefined ? outcome : { ...outcome, message: clip(message) });
  }
}
