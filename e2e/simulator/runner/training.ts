import { type Outcome, REPORT_BOUNDS } from '../../../trial-runner/protocol/notices.ts';
import { type Assignment, isDecisionPoint, type Settings } from '../../../trial-runner/protocol/orders.ts';
import { needsMark, pointOf, withMark } from '../../../trial-runner/runner/progress.ts';
import { stepsAhead } from '../../../trial-runner/runner/steps-ahead.ts';
import { afterResult } from '../../../trial-runner/runner/stop-rules.ts';
import { checkLoad } from '../invariants/book-keeping.ts';
import type { Stage } from '../timing.ts';
import type { World } from '../world.ts';
import type { Steps } from './coroutine.ts';
import type { Halts } from './halts.ts';
import { type Behaviour, costOf, takeStep } from './trainable.ts';
import { pathOf, type ResumePoint } from './volume.ts';

const DECISION_WAIT_MS = 5000;

/** Thrown to end an attempt in the middle of a stage. */
export class Interruption {
  readonly outcome: Outcome;

  constructor(outcome: Outcome) {
    this.outcome = outcome;
  }
}

/** The attempt, as its training sees it. */
export interface Slot {
  readonly assignment: Assignment;
  readonly halts: Halts;
  readonly settings: Settings;
  readonly connected: boolean;
  /** Decision points up to this one have had their decision. */
  readonly judged: number;
  spend(stage: Stage): Steps<number>;
  /** Ends early when an order comes. */
  waitForOrder(milliseconds: number): Steps;
  stepped(seconds: number): void;
  sendReport(): void;
}

/** A model of the runner's training loop, in the same order as the real one, around its real book-keeping. */
export class Training {
  /** It has loaded, so there may be work to save. */
  started = false;
  readonly #world: World;
  readonly #slot: Slot;
  readonly #state: ResumePoint;
  readonly #behaviour: Behaviour;
  #savedIteration: number;
  /** The latest decision point, and the latest that it passed because no decision came. */
  #asked = 0;
  #unanswered = 0;

  /** It keeps `state` up to date. */
  constructor(world: World, slot: Slot, state: ResumePoint) {
    this.#world = world;
    this.#slot = slot;
    this.#state = state;
    this.#behaviour = slot.settings.config ?? {};
    this.#savedIteration = state.progress.iteration;
  }

  *run(): Steps<Outcome> {
    const slot = this.#slot;
    if (this.#state.own && this.#mark() && !this.#outcome()) slot.sendReport();
    let outcome = this.#outcome();
    if (outcome) return outcome;

    yield* this.#start();
    for (outcome = this.#outcome(); !outcome; outcome = this.#outcome()) {
      if (this.#asked > slot.judged && (yield* this.#awaitDecision())) continue;
      yield* this.#step();
    }
    const resumes = slot.halts.willResume && outcome.kind !== 'Completed';
    if (slot.halts.cause !== 'drop' && (resumes || slot.settings.checkpoints.atEnd)) {
      slot.halts.extendForSave();
      yield* this.#save();
    }
    return outcome;
  }

  *#start(): Steps {
    const { path } = this.#state;
    yield* this.#slot.spend('startUp');
    if (path !== undefined) {
      yield* this.#slot.spend('load');
      if (!checkLoad(this.#world, this.#slot.assignment, path))
        throw new Interruption({ kind: 'Crashed', reason: 'TrainableError' });
    }
    this.#state.canExport = true;
    if (this.#behaviour.cannotSave) this.#state.canSave = false;
    this.started = true;
  }

  /** How the attempt ends, if it ends between these two steps. */
  #outcome(): Outcome | undefined {
    const { halts, settings } = this.#slot;
    const { finish, iteration } = this.#state.progress;
    if (halts.cause === 'drop') return halts.outcome;
    if (finish) return { kind: 'Completed', ...finish };
    if (iteration >= (settings.iterations ?? 1)) return { kind: 'Completed', reason: 'IterationsReached' };
    return halts.outcome;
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
    const state = this.#state;
    const { pace } = slot.assignment;
    // A host takes these steps without asking, so a halt waits for the last of them, or for its grace period.
    const ahead = stepsAhead(slot.settings, slot.assignment, state.progress.iteration);
    for (let left = ahead; left >= 0 && !state.progress.finish; left--) this.#addResult(yield* slot.spend('step'));
    if (slot.halts.cause === 'drop') return;

    const { iteration, peak } = state.progress;
    const { every, atPeak } = slot.settings.checkpoints;
    const decides = isDecisionPoint(pace, iteration);
    const due = (decides && pace?.checkpoint) || (every && iteration % every === 0);
    const saved = (due || (atPeak && peak?.iteration === iteration)) && (yield* this.#save());
    if (saved && decides) yield* slot.spend('mark');
    if ((this.#mark() || saved) && !this.#outcome()) slot.sendReport();
  }

  #addResult(milliseconds: number): void {
    const { history, timeline } = this.#world;
    const { trial, attempt, parameters } = this.#slot.assignment;
    const state = this.#state;
    const result = takeStep(this.#behaviour, parameters, state.scores);
    if ('kind' in result) throw new Interruption(result);
    const { score, done } = result;
    const seconds = milliseconds / 1000;
    state.scores = [...state.scores, score];
    history.results.push({ trial, parameters, scores: state.scores, time: timeline.now });
    this.#slot.stepped(seconds);
    const metrics = { score, cost: costOf(parameters) };
    state.progress = afterResult(state.progress, this.#slot.settings, attempt, { metrics, seconds, done });
    if (Number.isNaN(score)) throw new Interruption({ kind: 'Diverged', reason: 'Diverged' });
  }

  /** True when it has committed a checkpoint. One that is interrupted leaves none. */
  *#save(): Steps<boolean> {
    const { progress, scores, checkpoints } = this.#state;
    const { trial, attempt, parameters } = this.#slot.assignment;
    if (this.#savedIteration === progress.iteration || this.#behaviour.cannotSave) return false;
    yield* this.#slot.spend('save');
    this.#state.canSave = true;
    const checkpoint = { trial, attempt, parameters, scores, progress };
    this.#world.checkpoints.set(pathOf(checkpoint), checkpoint);
    this.#savedIteration = progress.iteration;
    checkpoints.push(pointOf(progress, attempt));
    const firstIsPeak = checkpoints[0]?.iteration === progress.peak?.iteration;
    if (checkpoints.length > REPORT_BOUNDS.checkpoints) checkpoints.splice(Number(firstIsPeak), 1);
    return true;
  }

  #mark(): boolean {
    const { progress } = this.#state;
    const { pace, attempt } = this.#slot.assignment;
    if (!needsMark(progress, pace)) return false;
    this.#state.progress = withMark(progress, attempt, pace);
    this.#asked = progress.iteration;
    return true;
  }
}
