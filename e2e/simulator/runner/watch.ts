import { AttemptWatch } from '../../../trial-runner/runner/attempt-watch.ts';
import { CLEAN_UP } from '../../../trial-runner/runner/host-lease.ts';
import { SilenceTimer } from '../../../trial-runner/runner/silence.ts';
import type { Timeline } from '../timeline.ts';
import type { Stage } from '../timing.ts';
import type { Slot } from './slot.ts';

/** Far rarer than the runner's ticks, so that only a slow stage has any. */
const TICK_MS = 15_000;
const WAITS: Partial<Record<Stage, string>> = { startUp: 'start-up', exit: 'step', cleanUp: CLEAN_UP };

interface Watched extends Slot {
  readonly running: boolean;
  readonly killed: boolean;
  readonly iteration: number;
  timeOut(why: string): void;
}

/** The runner's own watch for hangs, in simulated time. */
export class Watch {
  readonly timer: SilenceTimer;
  readonly #timeline: Timeline;
  readonly #attempt: Watched;
  readonly #watch: AttemptWatch;
  #isTicking = false;

  constructor(timeline: Timeline, attempt: Watched) {
    this.#timeline = timeline;
    this.#attempt = attempt;
    this.timer = new SilenceTimer(() => timeline.now);
    const facts = {
      options: {},
      notifier: { warn() {} },
      silence: this.timer,
      abort: (why: string) => attempt.timeOut(why),
      get settings() {
        return attempt.settings;
      },
      get halt() {
        return attempt.halts.cause;
      },
      get isResumable() {
        return attempt.halts.willResume;
      },
      get killed() {
        return attempt.killed;
      },
    };
    this.#watch = new AttemptWatch({ runner: facts, assignment: attempt.assignment, control: facts, lease: facts });
  }

  get silence(): string | undefined {
    return this.#watch.silence;
  }

  /** Returns the function that ends the stage. */
  begin(stage: Stage, milliseconds: number): () => void {
    if (milliseconds >= TICK_MS) this.startTicking();
    return this.timer.begin(WAITS[stage] ?? stage);
  }

  /** Until the attempt ends or no longer waits for its host. */
  startTicking(): void {
    if (this.#isTicking) return;
    this.#isTicking = true;
    this.#timeline.after(TICK_MS, () => {
      const attempt = this.#attempt;
      this.#isTicking = false;
      if (attempt.running && this.#watch.tick(attempt.iteration) && attempt.running) attempt.sendReport();
      if (attempt.running && this.timer.wait) this.startTicking();
    });
  }
}
