import { type Answer, asChanges, type HistoryChange, type SearchRequest } from '../contract.ts';
import { BATCH_TRIALS, HistoryCopy } from './history-copy.ts';
import type { Step } from './messages.ts';
import type { PooledSearch, ThreadPool } from './thread-pool.ts';

/** Roughly, for a trial with 30 parameters. */
const REFILL_MS_PER_TRIAL = 0.03;

/** The main thread's side of a `Search` that runs in a thread. It never works for long without a pause. */
export class ThreadedSearch implements PooledSearch {
  readonly id: number;
  readonly #pool: ThreadPool;
  #history = new HistoryCopy();
  #prior = new HistoryCopy();
  /** The last request that has not been answered. The next one waits for it. */
  #last?: Promise<unknown>;
  #closed?: Error;

  constructor(id: number, pool: ThreadPool) {
    this.id = id;
    this.#pool = pool;
  }

  get refillMs(): number {
    return REFILL_MS_PER_TRIAL * (this.#history.size + this.#prior.size);
  }

  onMoved(): void {
    this.#history.markUnsent();
    this.#prior.markUnsent();
  }

  async answer(request: SearchRequest): Promise<Answer> {
    const start = (): Promise<Answer> => this.#answer(request);
    const answer = this.#last ? this.#last.then(start, start) : start();
    this.#last = answer;
    try {
      return await answer;
    } finally {
      if (this.#last === answer) this.#last = undefined;
    }
  }

  /** Requests that have not started fail with `error`. */
  close(error: Error): void {
    this.#closed = error;
    this.#history = new HistoryCopy();
    this.#prior = new HistoryCopy();
    this.#pool.release(this, error);
  }

  async #answer(request: SearchRequest): Promise<Answer> {
    if (request.kind === 'explore') return this.#run(() => ({ request }));
    const { changes, prior, ...settings } = request;
    if (prior) this.#prior = new HistoryCopy();
    const batches = [...inBatches(this.#history, changes), ...inBatches(this.#prior, asChanges(prior ?? []))];
    for (const [i, apply] of batches.entries()) {
      if (i > 0) await new Promise((resolve) => setImmediate(resolve));
      if (!this.#closed) apply();
    }

    let [result, isLastStep]: [Answer, boolean] = [undefined, false];
    while (!isLastStep) {
      result = await this.#run(() => {
        const step = { history: this.#history.takeBatch(), prior: this.#prior.takeBatch() };
        isLastStep = this.#history.isSent && this.#prior.isSent;
        return isLastStep ? { ...step, request: { ...settings, changes: [] } } : step;
      });
    }
    return result;
  }

  #run(takeStep: () => Step): Promise<Answer> {
    return this.#closed ? Promise.reject(this.#closed) : this.#pool.run(this, takeStep);
  }
}

function* inBatches(copy: HistoryCopy, changes: HistoryChange[]): Iterable<() => void> {
  for (let from = 0; from < changes.length; from += BATCH_TRIALS) {
    yield () => copy.apply(changes.slice(from, from + BATCH_TRIALS));
  }
}
