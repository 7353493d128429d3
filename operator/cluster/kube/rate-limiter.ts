import { TokenBucket } from './token-bucket.ts';

/** Bounds the rate of requests and how many are in flight. Lanes take turns, so a busy one starves no other. */
export class RateLimiter {
  readonly #bucket: TokenBucket;
  readonly #lanes = new Map<string, (() => void)[]>();
  #free: number;
  #pausedUntil = 0;
  #timer?: NodeJS.Timeout;

  constructor(qps: number, burst: number, inFlight = 32) {
    this.#bucket = new TokenBucket(qps, burst);
    this.#free = inFlight;
  }

  get waiting(): number {
    return this.#lanes.values().reduce((sum, lane) => sum + lane.length, 0);
  }

  async run<T>(lane: string, request: () => Promise<T>): Promise<T> {
    await new Promise<void>((admit) => {
      const queue = this.#lanes.get(lane);
      if (queue) queue.push(admit);
      else this.#lanes.set(lane, [admit]);
      this.#admit();
    });
    try {
      return await request();
    } finally {
      this.#free++;
      this.#admit();
    }
  }

  /** Delays every lane, as a 429 response asks. */
  pause(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + ms);
  }

  #admit(): void {
    // A lane that is put back goes to the end of the map, and so of this loop.
    for (const [lane, queue] of this.#lanes) {
      if (this.#free === 0 || this.#timer) return;
      const delay = Math.max(this.#bucket.delay(), this.#pausedUntil - performance.now());
      if (delay > 0) {
        this.#timer = setTimeout(() => {
          this.#timer = undefined;
          this.#admit();
        }, delay);
        return;
      }
      this.#bucket.spend();
      this.#free--;
      queue.shift()?.();
      this.#lanes.delete(lane);
      if (queue.length > 0) this.#lanes.set(lane, queue);
    }
  }
}
