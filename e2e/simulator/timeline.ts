/** Simulated time: actions run in order of their time, and in order of scheduling within one instant. */
export class Timeline {
  now = 1_700_000_000_000;
  /** Latest first, so that the next action is taken from the end. */
  readonly #queue: { time: number; action: () => void }[] = [];

  after(delay: number, action: () => void): void {
    const time = this.now + delay;
    const index = this.#queue.findLastIndex((entry) => entry.time > time);
    this.#queue.splice(index + 1, 0, { time, action });
  }

  /** False when nothing is left to happen. */
  step(): boolean {
    const next = this.#queue.pop();
    if (!next) return false;
    this.now = next.time;
    next.action();
    return true;
  }
}
