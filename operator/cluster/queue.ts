import { backoffMs } from './kube/backoff.ts';

/** Keys to work on. A key is queued once however often it is added, and is never processed twice at the same time. */
export class KeyedQueue {
  readonly #work: (key: string) => Promise<void>;
  readonly #onError: (key: string, error: unknown) => void;
  readonly #concurrency: number;
  readonly #waiting = new Set<string>();
  readonly #running = new Set<string>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #closed = false;

  constructor(
    work: (key: string) => Promise<void>,
    onError: (key: string, error: unknown) => void,
    concurrency: number,
  ) {
    this.#work = work;
    this.#onError = onError;
    this.#concurrency = concurrency;
  }

  get depth(): number {
    return this.#waiting.size;
  }

  add(key: string): void {
    if (this.#closed) return;
    this.#cancel(key);
    this.#waiting.add(key);
    this.#next();
  }

  addAfter(key: string, ms: number): void {
    if (this.#closed) return;
    this.#cancel(key);
    this.#timers.set(
      key,
      setTimeout(() => this.add(key), ms),
    );
  }

  /** Adds the key after a delay that grows with each retry, until `forget`. Returns the number of retries. */
  retry(key: string): number {
    const failures = (this.#failures.get(key) ?? 0) + 1;
    this.#failures.set(key, failures);
    this.addAfter(key, backoffMs(failures, 100, 30_000));
    return failures;
  }

  forget(key: string): void {
    this.#failures.delete(key);
  }

  close(): void {
    this.#closed = true;
    this.#waiting.clear();
    for (const key of this.#timers.keys()) this.#cancel(key);
  }

  #cancel(key: string): void {
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
  }

  #next(): void {
    for (const key of this.#waiting) {
      if (this.#running.size >= this.#concurrency) return;
      if (this.#running.has(key)) continue;
      this.#waiting.delete(key);
      this.#running.add(key);
      Promise.resolve(key)
        .then(this.#work)
        .catch((error) => this.#onError(key, error))
        .finally(() => {
          this.#running.delete(key);
          this.#next();
        });
    }
  }
}
