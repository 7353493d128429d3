import type { Outcome, Report } from '../../../trial-runner/protocol/notices.ts';
import { DEFAULT_EXIT_SECONDS, isMore } from '../../../trial-runner/runner/command-exit.ts';
import type { RunnerContext } from '../../../trial-runner/runner/context.ts';
import { hasUsedBudget, isAtLastMark } from '../../../trial-runner/runner/marks.ts';
import { checkMissedCheckpoint } from '../../../trial-runner/runner/missed-checkpoint.ts';
import { OutcomeError, outcomeOf } from '../../../trial-runner/runner/outcomes.ts';
import { type Result, summarise } from '../../../trial-runner/runner/progress.ts';
import { Recorder } from '../../../trial-runner/runner/recorder.ts';
import { stepsAhead } from '../../../trial-runner/runner/steps-ahead.ts';
import { withClock } from '../../../trial-runner/runner/stop-rules.ts';
import { TIMES_THE_LONGEST } from '../../../trial-runner/runner/training.ts';
import { checkLoad } from '../invariants/book-keeping.ts';
import type { World } from '../world.ts';
import type { Steps } from './coroutine.ts';
import { Saves } from './saves.ts';
import type { Slot } from './slot.ts';
import { type Behaviour, behaviourOf, isCommand, isOver, resultOf, type Step, takeStep } from './trainable.ts';
import type { ResumePoint } from './volume.ts';

const DECISION_WAIT_MS = 5000;
/** A host starts no step ahead later than this after the request. */
const AHEAD_MS = 2;

/** What the runner's book-keeping needs around it. Here it writes no file, and its warnings go nowhere. */
function surroundingsOf(slot: Slot): ConstructorParameters<typeof Recorder>[0] {
  const runner = {
    get settings() {
      return slot.settings;
    },
    notifier: { warn() {} },
  };
  return { runner: runner as unknown as RunnerContext, assignment: slot.assignment, files: { append() {} } };
}

/** A model of the runner's training loop, in the same order as the real one, around its real book-keeping. */
export class Training {
  /** It has loaded, so there may be work to save. */
  started = false;
  readonly #world: World;
  readonly #slot: Slot;
  readonly #from: ResumePoint;
  readonly #behaviour: Behaviour;
  readonly #around: ReturnType<typeof surroundingsOf>;
  readonly #recorder: Recorder;
  readonly #saves: Saves;
  /** The trainable's weights. */
  #steps: Step[];
  #longestStepMs = 0;
  #hasExited = false;
  /** The latest decision point, and the latest that it passed because no decision came. */
  #asked = 0;
  #unanswered = 0;

  constructor(world: World, slot: Slot, from: ResumePoint) {
    this.#world = world;
    this.#slot = slot;
    this.#from = from;
    this.#behaviour = behaviourOf(slot.settings);
    this.#around = surroundingsOf(slot);
    this.#recorder = new Recorder(this.#around, from.progress);
    this.#saves = new Saves(world, slot, from);
    this.#steps = from.steps;
  }

  get iteration(): number {
    return this.#recorder.progress.iteration;
  }

  /** How long the step in progress may still take, if letting it end would save a model that has no checkpoint yet. */
  get msToSave(): number {
    return this.#saves.wouldSaveAtEnd(this.#recorder.progress) ? TIMES_THE_LONGEST * this.#longestStepMs : 0;
  }

  summary(): Omit<Report, 'trial' | 'attempt' | 'sequence' | 'seconds' | 'stepSeconds'> {
    return Object.assign(summarise(this.#recorder.progress, this.#slot.settings), {
      checkpoints: [...this.#saves.checkpoints],
      canSave: (this.started ? this.#saves : this.#from).canSave,
      canExport: this.started || this.#from.canSave ? !this.#saves.mayOfferLater : undefined,
      interrupted: (isCommand(this.#behaviour) && !this.#hasExited && this.started) || undefined,
    });
  }

  *run(): Steps<Outcome> {
    const slot = this.#slot;
    const recorder = this.#recorder;
    let outcome = this.#outcome();
    if (outcome)
      return outcome.kind === 'Completed' && recorder.progress.iteration > 0
        ? recorder.checkCompleted(outcome)
        : outcome;
    if (isAtLastMark(recorder.progress)) {
      this.#ask();
      slot.sendReport();
    }

    yield* this.#start();
    for (outcome = this.#outcome(); !outcome; outcome = this.#outcome()) {
      if (this.#asked > slot.judged && (yield* this.#awaitDecision())) continue;
      if (!(yield* this.#saves.saveInCase(recorder.progress, this.#steps)) || !this.#outcome()) yield* this.#step();
    }
    const resumes = slot.halts.willResume && outcome.kind !== 'Completed';
    if (slot.halts.cause !== 'drop' && (resumes || slot.settings.checkpoints.atEnd)) {
      slot.halts.extendForSave();
      yield* this.#saves.saveLast(recorder.progress, this.#steps);
    }
    return outcome.kind === 'Completed' ? yield* this.#complete(outcome) : outcome;
  }

  *#start(): Steps {
    const { path } = this.#from;
    yield* this.#slot.spend('startUp');
    if (path !== undefined) {
      yield* this.#slot.spend('load');
      if (!checkLoad(this.#world, this.#slot.assignment, path)) throw new OutcomeError(outcomeOf('TrainableError'));
    }
    this.started = true;
  }

  /** How the attempt ends, if it ends between these two steps. */
  #outcome(): Outcome | undefined {
    const { halts, settings } = this.#slot;
    const { progress } = this.#recorder;
    if (halts.cause === 'drop') return halts.outcome;
    if (progress.finish) return { kind: 'Completed', ...progress.finish };
    return hasUsedBudget(progress, settings) ? outcomeOf('IterationsReached') : halts.outcome;
  }

  #ask(): void {
    this.#asked = this.#recorder.progress.marks.at(-1)?.iteration ?? 0;
  }

  /** False when the attempt should continue without one. */
  *#awaitDecision(): Steps<boolean> {
    const slot = this.#slot;
    const { timeline } = this.#world;
    if (slot.assignment.pace?.barrier) {
      yield* slot.waitForOrder(Infinity);
      return true;
    }
    if (this.#unanswered > slot.judged) return false;
    for (const deadline = timeline.now + DECISION_WAIT_MS; slot.connected && timeline.now < deadline; ) {
      yield* slot.waitForOrder(deadline - timeline.now);
      if (this.#asked <= slot.judged || this.#outcome()) return true;
    }
    this.#unanswered = this.#asked;
    return false;
  }

  *#step(): Steps {
    const slot = this.#slot;
    const [recorder, saves] = [this.#recorder, this.#saves];
    if (this.#isOver) {
      yield* slot.spend('exit');
      return this.#exit();
    }
    // A fast class takes these steps without asking, so a halt waits for the last of them.
    let ahead = saves.mayOfferLater ? 0 : stepsAhead(slot.settings, slot.assignment, recorder.progress.iteration);
    const deadline = this.#world.timeline.now + AHEAD_MS;
    do this.#record(this.#train(yield* slot.spend('step')));
    while (ahead-- > 0 && !recorder.progress.finish && this.#world.timeline.now < deadline);
    if (slot.halts.cause === 'drop') return;

    const { progress } = recorder;
    saves.onResult(progress, this.#steps);
    const needed = slot.assignment.pace?.checkpoint === true && progress.pending !== undefined;
    slot.halts.extendForSave();
    const wanted = slot.assignment.pace?.checkpointIfPossible === true && progress.pending !== undefined;
    const saved = (needed || wanted || saves.isDue(progress)) && (yield* saves.save(progress, this.#steps));
    if (needed && !saved) return checkMissedCheckpoint(this.#around, saves, progress, false);
    if (saved && progress.pending) yield* slot.spend('mark');
    const marked = recorder.mark();
    if (marked) this.#ask();
    if ((marked || saved) && !this.#outcome()) slot.sendReport();
  }

  get #isOver(): boolean {
    const isNewChild = this.#steps === this.#from.steps && this.#saves.checkpoints.length === 0;
    return isOver(this.#behaviour, this.#slot.assignment.parameters, this.#steps, isNewChild);
  }

  #train(milliseconds: number): Result {
    const { history, timeline } = this.#world;
    const { settings, assignment, truth } = this.#slot;
    const { trial, parameters } = assignment;
    const step = takeStep(settings, parameters, this.#steps);
    if ('kind' in step) throw new OutcomeError(step);
    this.#steps = truth.steps = [...this.#steps, step];
    this.#longestStepMs = Math.max(this.#longestStepMs, milliseconds);
    history.results.push({ trial, parameters, steps: this.#steps, time: timeline.now, by: truth });
    return resultOf(settings, parameters, step, milliseconds / 1000);
  }

  #record(result: Result): void {
    const { kind = 'class' } = this.#behaviour;
    this.#slot.stepped(result.seconds);
    this.#recorder.onResult(result, kind === 'plain' ? 'command' : kind);
  }

  #exit(): void {
    if (isCommand(this.#behaviour)) this.#world.folders.set(this.#slot.assignment.trial, this.#steps);
    this.#hasExited = this.#slot.truth.exited = true;
    this.#recorder.onReturned({}, undefined);
  }

  *#complete(outcome: Outcome): Steps<Outcome> {
    const [recorder, saves] = [this.#recorder, this.#saves];
    if (recorder.progress.pending) checkMissedCheckpoint(this.#around, saves, recorder.progress, true);
    const isAtItsEnd = outcome.reason === 'Done' || hasUsedBudget(recorder.progress, this.#slot.settings);
    if (isCommand(this.#behaviour) && !this.#hasExited && isAtItsEnd && !saves.isOffered) {
      try {
        yield* this.#awaitExit();
      } catch (error) {
        const { halts } = this.#slot;
        const hasFailed = error instanceof OutcomeError && error.outcome.kind === 'Crashed';
        if (!hasFailed || halts.cause === 'drop' || halts.isDraining) throw error;
      }
    }
    if (outcome.reason !== 'TrialDuration') recorder.mark();
    return recorder.checkCompleted(outcome);
  }

  /** The command has used its budget, and runs on until it exits or trains further. */
  *#awaitExit(): Steps {
    const slot = this.#slot;
    const limitMs = Math.max(1000 * DEFAULT_EXIT_SECONDS, TIMES_THE_LONGEST * this.#longestStepMs);
    slot.truth.ranOnAfter = this.#steps.length;
    for (;;) {
      const milliseconds = yield* slot.spend(this.#isOver ? 'exit' : 'step', limitMs);
      if (milliseconds > limitMs) return;
      if (this.#isOver) return this.#exit();
      const { progress } = this.#recorder;
      const result = this.#train(milliseconds);
      if (isMore(this.#around.runner, progress, result, true)) return;
      if (withClock(progress, slot.settings, result).clock === progress.clock) this.#record(result);
    }
  }
}
