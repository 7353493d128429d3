/** Lets `burst` through at once, and `rate` a second in the long run. */
export class TokenBucket {
  readonly #rate: number;
  readonly #burst: number;
  #tokens: number;
  #at = performance.now();

  constructor(rate: number, burst: number) {
    this.#rate = rate;
    this.#burst = burst;
    this.#tokens = burst;
  }

  /** The milliseconds until there is one token. */
  delay(): number {
    const now = performance.now();
    this.#tokens = Math.min(this.#burst, this.#tokens + ((now - this.#at) * this.#rate) / 1000);
    this.#at = now;
    return Math.max(0, ((1 - this.#tokens) * 1000) / this.#rate);
  }

  /** The balance may become negative, which makes `delay` longer. */
  spend(tokens = 1): void {
    this.#tokens -= tokens;
  }
}
