import { REPORT_BOUNDS } from '../../../trial-runner/protocol/notices.ts';
import { compareIds } from '../../../trial-runner/runner/checkpoint-lookup.ts';
import { IN_CASE } from '../../../trial-runner/runner/checkpointer.ts';
import { OutcomeError, outcomeOf } from '../../../trial-runner/runner/outcomes.ts';
import { checkpointOf, isAtPeak, type Progress, resultCount } from '../../../trial-runner/runner/progress.ts';
import type { World } from '../world.ts';
import type { Steps } from './coroutine.ts';
import type { Slot } from './slot.ts';
import { type Behaviour, behaviourOf, offersCheckpoint, type Step } from './trainable.ts';
import { pathOf, type ResumePoint } from './volume.ts';

/** The runner's `Checkpointer`, in simulated time and on the simulated volume. */
export class Saves {
  readonly checkpoints: ResumePoint['checkpoints'];
  canSave: boolean | undefined;
  isOffered = false;
  readonly mayOfferLater: boolean;
  readonly isPlainCommand: boolean;
  readonly #world: World;
  readonly #slot: Slot;
  readonly #behaviour: Behaviour;
  #isRequested = false;
  #reached: number;
  /** The count of results at the latest checkpoint. */
  #committed: number;
  #uncommitted: { progress: Progress; steps: Step[] } | undefined;
  #inCaseCovered: number;

  constructor(world: World, slot: Slot, { progress, checkpoints, canSave }: ResumePoint) {
    this.#world = world;
    this.#slot = slot;
    this.#behaviour = behaviourOf(slot.settings);
    this.checkpoints = checkpoints;
    this.canSave = this.#behaviour.cannotSave ? false : canSave;
    this.mayOfferLater = (this.#behaviour.kind ?? 'class') !== 'class';
    this.isPlainCommand = this.#behaviour.kind === 'plain';
    this.#reached = progress.iteration;
    this.#committed = resultCount(progress);
    this.#inCaseCovered = progress.totalSeconds - IN_CASE.seconds / IN_CASE.share;
  }

  whyNotSaved(): string {
    return 'the trainable offered none';
  }

  wouldSaveAtEnd(progress: Progress): boolean {
    const { atEnd } = this.#slot.settings.checkpoints;
    return atEnd && !this.#isSaved(progress) && (this.#isPossible || this.canSave === true);
  }

  isDue(progress: Progress): boolean {
    return this.#isPossible && (this.#isRequested || (this.#slot.settings.checkpoints.atPeak && isAtPeak(progress)));
  }

  onResult({ iteration, reached = iteration }: Progress, steps: Step[]): void {
    const { every = Infinity } = this.#slot.settings.checkpoints;
    this.isOffered = offersCheckpoint(this.#behaviour, steps);
    const passesMultiple = Math.floor(reached / every) > Math.floor(this.#reached / every);
    this.#isRequested ||= passesMultiple || (this.isOffered && this.#behaviour.kind === 'function');
    this.#reached = reached;
  }

  /** True when the command has saved, in case it exits instead of taking its next step. */
  *saveInCase(progress: Progress, steps: Step[]): Steps<boolean> {
    const { settings, truth } = this.#slot;
    if (this.#behaviour.kind !== 'command' || !settings.checkpoints.atEnd) return false;
    if (this.#inCaseCovered > progress.totalSeconds) this.#inCaseCovered = Infinity;
    truth.savesTooSlowly = this.#inCaseCovered === Infinity;
    if (truth.savesTooSlowly || this.#isWritten(progress) || !this.#isPossible) return false;
    this.#inCaseCovered += (yield* this.#write(progress, steps)) / 1000 / IN_CASE.share;
    return true;
  }

  /** True when it has committed a checkpoint. One that is interrupted leaves none. */
  *save(progress: Progress, steps: Step[]): Steps<boolean> {
    if (!this.#isWritten(progress) && this.#isPossible) yield* this.#write(progress, steps);
    if (!this.#uncommitted || !this.#isWritten(progress)) return false;
    this.#commit(progress, steps);
    return true;
  }

  *saveLast(progress: Progress, steps: Step[]): Steps {
    yield* this.save(progress, steps);
    if (this.#uncommitted) this.#commit(this.#uncommitted.progress, this.#uncommitted.steps);
  }

  #commit(progress: Progress, steps: Step[]): void {
    const { trial, attempt, parameters } = this.#slot.assignment;
    const checkpoint = { trial, attempt, parameters, steps, progress };
    this.#world.checkpoints.set(pathOf(checkpoint), checkpoint);
    this.#committed = resultCount(progress);
    this.#uncommitted = undefined;
    this.#isRequested = false;
    const { checkpoints } = this;
    checkpoints.push(checkpointOf(progress, attempt));
    const firstIsPeak = checkpoints[0] && progress.peak && compareIds(checkpoints[0], progress.peak) === 0;
    if (checkpoints.length > REPORT_BOUNDS.checkpoints) checkpoints.splice(firstIsPeak ? 1 : 0, 1);
  }

  *#write(progress: Progress, steps: Step[]): Steps<number> {
    const milliseconds = yield* this.#slot.spend('save');
    if (this.#world.isVolumeFull) throw new OutcomeError(outcomeOf('VolumeFull'));
    this.canSave = true;
    this.#uncommitted = { progress, steps };
    return milliseconds;
  }

  #isWritten(progress: Progress): boolean {
    return (this.#uncommitted ? resultCount(this.#uncommitted.progress) : this.#committed) === resultCount(progress);
  }

  #isSaved(progress: Progress): boolean {
    return this.#committed === resultCount(progress);
  }

  get #isPossible(): boolean {
    return this.mayOfferLater ? this.isOffered : this.canSave !== false;
  }
}
