import type { Answer } from '../contract.ts';
import type { Step } from './messages.ts';
import { SearchThread } from './search-thread.ts';

export interface ThreadPoolOptions {
  /** How many requests may run at once. Further ones wait their turn. */
  maxThreads: number;
  /** How long a thread keeps an unused `Search`. One with a long history is kept longer. */
  idleMs: number;
  /** How long one request may run. */
  timeLimitMs: number;
  /** What a thread runs. */
  script: URL;
}

/** What the pool needs of one experiment's search. */
export interface PooledSearch {
  id: number;
  /** About how long it takes to fill a new thread with its history. */
  refillMs: number;
  /** Its next step goes to a thread that has none of its history. */
  onMoved(): void;
}

interface Job extends PromiseWithResolvers<Answer> {
  search: PooledSearch;
  takeStep(): Step;
  /** Set once it has waited for its own thread for as long as a refill would take. */
  mayMove: boolean;
  moveTimer: NodeJS.Timeout;
}

/** An unused search stays in its thread for this many times its `refillMs`, so refills use little of the processor. */
const KEEP_PER_REFILL = 200;

/**
 * Shares a few threads among all searches, first come first served. A search stays in its thread, unless another keeps
 * that thread busy for too long. A thread starts on demand, and ends with its last search to give its memory back.
 */
export class ThreadPool {
  readonly #options: ThreadPoolOptions;
  readonly #threads = new Set<SearchThread>();
  readonly #homes = new Map<PooledSearch, { thread: SearchThread; idleTimer?: NodeJS.Timeout }>();
  readonly #waiting = new Set<Job>();
  #closed?: Error;

  constructor(options: ThreadPoolOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#threads.size;
  }

  /** One at a time for each search. `takeStep` is called once the thread is chosen, after any `onMoved`. */
  run(search: PooledSearch, takeStep: () => Step): Promise<Answer> {
    if (this.#closed) return Promise.reject(this.#closed);
    clearTimeout(this.#homes.get(search)?.idleTimer);
    const moveTimer = setTimeout(() => {
      job.mayMove = true;
      this.#dispatch();
    }, search.refillMs);
    const job: Job = { ...Promise.withResolvers(), search, takeStep, mayMove: false, moveTimer };
    this.#waiting.add(job);
    this.#dispatch();
    return job.promise;
  }

  /** Frees what a thread has of this search. A step that is waiting fails with `error`, and so may a running one. */
  release(search: PooledSearch, error?: unknown): void {
    for (const job of this.#waiting) if (job.search === search) this.#dequeue(job).reject(error);
    const home = this.#homes.get(search);
    if (!home) return;
    clearTimeout(home.idleTimer);
    this.#homes.delete(search);
    if (this.#searchesIn(home.thread).length > 0) home.thread.drop(search.id);
    else void home.thread.end(error);
  }

  /** Steps that are running or waiting fail with `error`, and so do later ones. */
  async close(error: Error): Promise<void> {
    this.#closed = error;
    for (const job of this.#waiting) this.#dequeue(job).reject(error);
    await Promise.all([...this.#threads].map((thread) => thread.end(error)));
  }

  #dequeue(job: Job): Job {
    clearTimeout(job.moveTimer);
    this.#waiting.delete(job);
    return job;
  }

  #searchesIn(thread: SearchThread): PooledSearch[] {
    return [...this.#homes].filter(([, home]) => home.thread === thread).map(([search]) => search);
  }

  #dispatch(): void {
    for (const job of this.#waiting) {
      const home = this.#homes.get(job.search)?.thread;
      if (home?.isBusy && !job.mayMove) continue;
      const free = home?.isBusy === false ? home : [...this.#threads].find((thread) => !thread.isBusy);
      if (!free && this.#threads.size >= this.#options.maxThreads) return;
      void this.#start(this.#dequeue(job), free);
    }
  }

  async #start({ search, takeStep, resolve, reject }: Job, free: SearchThread | undefined): Promise<void> {
    try {
      const thread = free ?? this.#newThread();
      if (this.#homes.get(search)?.thread !== thread) this.#move(search, thread);
      const answer = await thread.run(search.id, takeStep());
      const home = this.#homes.get(search);
      const keepMs = this.#options.idleMs + KEEP_PER_REFILL * search.refillMs;
      if (home) home.idleTimer = setTimeout(() => this.release(search), keepMs).unref();
      resolve(answer);
    } catch (error) {
      // The step may have been applied only in part.
      this.release(search);
      reject(error);
    }
    // A search may have been closed during its step, while the others moved away.
    for (const thread of this.#threads) if (this.#searchesIn(thread).length === 0) void thread.end();
    this.#dispatch();
  }

  #move(search: PooledSearch, thread: SearchThread): void {
    this.#homes.get(search)?.thread.drop(search.id);
    this.#homes.set(search, { thread });
    search.onMoved();
  }

  #newThread(): SearchThread {
    const thread = new SearchThread(this.#options.script, this.#options.timeLimitMs, () => {
      this.#threads.delete(thread);
      for (const search of this.#searchesIn(thread)) {
        clearTimeout(this.#homes.get(search)?.idleTimer);
        this.#homes.delete(search);
      }
      this.#dispatch();
    });
    this.#threads.add(thread);
    return thread;
  }
}
