import { iterationAt } from '../protocol/clock.ts';
import type { Outcome } from '../protocol/notices.ts';
import type { Assignment } from '../protocol/orders.ts';
import type { AttemptFiles } from './attempt-files.ts';
import type { RunnerContext } from './context.ts';
import type { Metrics } from './flatten.ts';
import type { Loaded } from './host-lease.ts';
import { withMarks, withPassedPoints } from './marks.ts';
import { OutcomeError, outcomeOf } from './outcomes.ts';
import { type Progress, positionOf, type Result, withMetrics } from './progress.ts';
import { RepeatedClock } from './repeated-clock.ts';
import { ResultChecker } from './result-checker.ts';
import { afterResult, divergedValue } from './stop-rules.ts';
import { trainedOn } from './trained-on.ts';

const RETURNED = { reason: 'Returned', message: 'The trainable has run to its end' } as const;
/** A trainable may report its clock only now and then. */
const RESULTS_WITHOUT_CLOCK = 100;
const MAX_NAMES = 20;

interface Parts {
  readonly runner: RunnerContext;
  readonly assignment: Assignment;
  readonly files: Pick<AttemptFiles, 'append'>;
}

/** Owns the trial's progress during one attempt. Each result is written to the volume, counted and checked. */
export class Recorder {
  readonly #parts: Parts;
  readonly #checker: ResultChecker;
  readonly #repeatedClock = new RepeatedClock();
  #progress: Progress;
  /** The metrics as they were at this attempt's latest result with the first objective. */
  #atScore: Progress['metrics'] = [];
  /** What a command's output suggests when the objective is missing. */
  #hint: string | undefined;

  constructor(parts: Parts, progress: Progress) {
    this.#parts = parts;
    this.#progress = progress;
    this.#checker = new ResultChecker(parts.runner, parts.assignment, progress.values);
  }

  get progress(): Progress {
    return this.#progress;
  }

  /** How far the trainable has trained since its last score, in words. */
  get trainedOn(): string | undefined {
    return trainedOn(this.#atScore, this.#progress.metrics, this.#parts.runner.settings.progress?.metric);
  }

  /** Before the first result: the host has loaded a later state than the resume point's. */
  startFrom(progress: Progress): void {
    this.#progress = progress;
  }

  /** Throws if the result has diverged. */
  onResult(result: Result, kind: Loaded['kind']): void {
    const { runner, assignment } = this.#parts;
    const counted = afterResult(this.#progress, runner.settings, assignment.attempt, result);
    const progress = result.undecidable ? counted : withPassedPoints(counted, runner.settings, assignment);
    this.#append(progress, result);
    const hasReturned = progress.finish?.reason === 'Done' && kind !== 'class' && !result.metrics.done;
    this.#progress = hasReturned ? { ...progress, finish: RETURNED } : progress;
    this.#check(result.metrics);
    if (progress.results === RESULTS_WITHOUT_CLOCK) this.#warnIfNoClock();
    if (progress.unscored) return;
    this.#atScore = progress.metrics;
    const message = this.#repeatedClock.onScore(progress, runner.settings, assignment);
    if (message) runner.notifier.warn({ trial: assignment.trial, reason: 'UnevenIterations', message }, 'clock');
  }

  /** The function or command has ended. `metrics` came after its last result. */
  onReturned(metrics: Metrics, hint: string | undefined): void {
    const { runner, assignment } = this.#parts;
    this.#hint = hint;
    this.#progress = { ...this.#progress, finish: RETURNED };
    if (Object.keys(metrics).length === 0) return;
    this.#append(this.#progress, { metrics, seconds: 0 }, true);
    this.#progress = withMetrics(this.#progress, runner.settings, assignment.attempt, metrics);
    this.#check(metrics);
  }

  /** Turns the pending decision points into marks, and returns whether that gave a new one. */
  mark(): boolean {
    const { runner, assignment } = this.#parts;
    const before = this.#progress.marks.at(-1);
    this.#progress = withMarks(this.#progress, runner.settings, assignment.attempt, assignment.pace);
    return this.#progress.marks.at(-1) !== before;
  }

  /** A trial that completes without its first objective fails. Any other missing objective gives a warning. */
  checkCompleted(outcome: Outcome): Outcome {
    const { runner, assignment } = this.#parts;
    if (!this.#hasObjective) return this.#checker.objectiveMissing(this.#hint);
    const isChild = runner.settings.population && assignment.restore;
    if (isChild && this.#progress.values[0] === null && outcome.reason !== 'TrialDuration') {
      const message =
        `${assignment.name} loaded its donor's checkpoint of iteration ${assignment.restore?.iteration}, and ended ` +
        `without reporting ${runner.settings.objectives[0]?.metric}. Its script may think that training is over; if so, set budget.iterations to its length.`;
      runner.notifier.warn({ trial: assignment.trial, reason: 'NoResultAfterExploit', message }, 'child');
      return outcomeOf('NoResultAfterExploit', message);
    }
    this.#checker.onCompleted();
    this.#warnIfNoClock();
    return outcome;
  }

  /** A result is stored at the iteration that its clock shows, even when that has fallen back. */
  #append(after: Progress, result: Result, trailing?: true): void {
    const { iteration, clock, results } = after;
    const { progress } = this.#parts.runner.settings;
    const shown = progress && clock !== undefined ? iterationAt(progress, clock) : iteration;
    this.#parts.files.append(
      { iteration: shown, result: results, at: progress && positionOf(after) },
      result,
      trailing,
    );
  }

  #check(metrics: Metrics): void {
    const { settings } = this.#parts.runner;
    const value = divergedValue(settings, { metrics });
    if (value !== undefined) {
      const message = `${settings.objectives[0]?.metric} is ${value} at iteration ${this.#progress.iteration}`;
      throw new OutcomeError(outcomeOf('Diverged', message));
    }
    this.#checker.onResult(metrics, this.#hasObjective);
  }

  #warnIfNoClock(): void {
    const { runner, assignment } = this.#parts;
    const { clock, results, metrics } = this.#progress;
    // An Optuna objective need not report any step.
    if (!runner.settings.progress || runner.settings.trainable.style || clock !== undefined || !results) return;
    const names = metrics.slice(0, MAX_NAMES).map(([name]) => name);
    const message =
      `No result of ${assignment.name} has had the clock "${runner.settings.progress.metric}" (spec.progress.metric), so ` +
      `the trial stays at iteration 0, and neither the scheduler nor budget.iterations applies. It reported: ${names.join(', ')}.`;
    runner.notifier.warn({ trial: assignment.trial, reason: 'ProgressMissing', message }, 'clock');
  }

  get #hasObjective(): boolean {
    return this.#parts.runner.settings.objectives.length === 0 || this.#progress.curve.seen > 0;
  }
}
