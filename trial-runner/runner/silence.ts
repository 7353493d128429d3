/** A first step may include a download, a compilation and a warm-up. */
export const DEFAULT_SILENCE_SECONDS = 1800;
export const DEFAULT_PAUSE_SECONDS = 60;
/** What a pause gives a step or a save that may be healthy, as a multiple of the least that it gives. */
const TIMES_THE_LEAST = 10;
const TIMES_THE_LONGEST = 5;
/** One or two steps may be a quick evaluation before the training. */
const STEPS_TO_TRUST = 3;

export function inWords(seconds: number): string {
  if (seconds < 10) return `${Number(seconds.toFixed(2))} s`;
  return seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} minutes`;
}

/** Times a process's answers and its output. A slow one looks the same as a stuck one, so it is compared with its past. */
export class SilenceTimer {
  readonly #longest = new Map<string, number>();
  #awaited: { what: string; since: number } | undefined;
  #outputTime = -Infinity;
  #steps = 0;
  /** In milliseconds. */
  readonly now: () => number;

  constructor(now = (): number => performance.now()) {
    this.now = now;
  }

  /** The answer that is awaited now. Between two, as at a decision point, there is none. */
  get wait(): { what: string; seconds: number } | undefined {
    return this.#awaited && { what: this.#awaited.what, seconds: this.secondsSince(this.#awaited.since) };
  }

  get longestStep(): number {
    return this.#longest.get('step') ?? 0;
  }

  async during<T>(what: string, answer: Promise<T>): Promise<T> {
    const end = this.begin(what);
    try {
      return await answer;
    } finally {
      end();
    }
  }

  /** Returns the function that ends the wait. */
  begin(what: string): () => void {
    const awaited = { what, since: this.now() };
    this.#awaited = awaited;
    return () => {
      if (this.#awaited === awaited) this.#awaited = undefined;
      this.record(what, this.secondsSince(awaited.since));
    };
  }

  secondsSince(time: number): number {
    return (this.now() - time) / 1000;
  }

  record(what: string, seconds: number): void {
    this.#longest.set(what, Math.max(this.#longest.get(what) ?? 0, seconds));
    if (what === 'step') this.#steps++;
  }

  onOutput(): void {
    this.#outputTime = this.now();
  }

  /** The current wait in words, if it is over `minSeconds` and far longer than any step so far. */
  describeLongWait(minSeconds: number): string | undefined {
    const { wait, longestStep } = this;
    if (!wait || wait.seconds < Math.max(minSeconds, TIMES_THE_LONGEST * longestStep)) return undefined;
    const usual = longestStep > 0 ? `, and its longest step so far took ${inWords(longestStep)}` : '';
    return `has been in one ${wait.what} for ${inWords(wait.seconds)}${usual}`;
  }

  /** A long wait is excused by output, until the usual length of a step is known. */
  isSilent(minSeconds: number): boolean {
    if (!this.describeLongWait(minSeconds)) return false;
    return this.#steps >= STEPS_TO_TRUST || this.secondsSince(this.#outputTime) >= minSeconds;
  }

  /** Whether a pause that was asked for that many seconds ago should stop waiting. */
  hasOutlasted(pausedSeconds: number, leastSeconds: number, silenceSeconds: number): boolean {
    const { wait } = this;
    if (!wait) return false;
    const granted = Math.min(pausedSeconds, wait.seconds);
    const longest = this.#longest.get(wait.what);
    if (granted < leastSeconds || wait.seconds < TIMES_THE_LONGEST * (longest ?? 0)) return false;
    const isQuiet = this.secondsSince(this.#outputTime) >= leastSeconds;
    // Saves vary more than steps, above all when every trial saves at once.
    const isUnusual = wait.what === 'step' && longest !== undefined;
    if ((isUnusual && isQuiet) || this.isSilent(silenceSeconds)) return true;
    // It may be healthy. Waiting longer than it had already run would cost more than repeating it.
    return granted >= Math.max(TIMES_THE_LEAST * leastSeconds, wait.seconds - granted);
  }
}
