/** A first step may include a download, a compilation and a warm-up. */
export const DEFAULT_SILENCE_SECONDS = 1800;
const TIMES_THE_LONGEST = 5;

export function inWords(seconds: number): string {
  return seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} minutes`;
}

/** Times a host's answers. A slow trainable looks the same as a stuck one, so a long wait only gives a warning. */
export class SilenceTimer {
  #awaited: { what: string; since: number } | undefined;
  #longest = 0;

  async during<T>(what: string, answer: Promise<T>): Promise<T> {
    const since = performance.now();
    this.#awaited = { what, since };
    const answered = await answer;
    this.#awaited = undefined;
    if (what === 'step') this.#longest = Math.max(this.#longest, (performance.now() - since) / 1000);
    return answered;
  }

  /** The current wait in words, if it is over `minSeconds` and far longer than any step so far. */
  describeLongWait(minSeconds: number): string | undefined {
    if (!this.#awaited) return undefined;
    const seconds = (performance.now() - this.#awaited.since) / 1000;
    if (seconds < Math.max(minSeconds, TIMES_THE_LONGEST * this.#longest)) return undefined;
    const usual = this.#longest > 0 ? `, and its longest step so far took ${inWords(this.#longest)}` : '';
    return `has been in one ${this.#awaited.what} for ${inWords(seconds)}${usual}`;
  }
}
