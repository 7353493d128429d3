import type { Timeline } from '../timeline.ts';

/** Code that reads like an async function. It yields the milliseconds for which it waits. */
export type Steps<T = void> = Generator<number, T, void>;

/** Runs such code in simulated time. */
export class Coroutine {
  readonly #timeline: Timeline;
  readonly #steps: Steps;
  /** Counts the waits, so that the timer of one that was cut short does nothing. */
  #wait = 0;

  constructor(timeline: Timeline, steps: Steps) {
    this.#timeline = timeline;
    this.#steps = steps;
  }

  /** Starts it, or ends its wait early. */
  resume(): void {
    this.#wait++;
    this.#sleep(this.#steps.next());
  }

  /** Throws from the place where it waits. */
  interrupt(error: unknown): void {
    this.#wait++;
    this.#sleep(this.#steps.throw(error));
  }

  /** It never runs again. */
  cancel(): void {
    this.#wait++;
  }

  #sleep({ done, value }: IteratorResult<number>): void {
    const wait = this.#wait;
    if (!done && value < Infinity) this.#timeline.after(value, () => wait === this.#wait && this.resume());
  }
}
