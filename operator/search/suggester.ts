import { Worker } from 'node:worker_threads';
import type { Values } from '../api/parameter.ts';
import type { SearchRequest, SuggestRequest } from './contract.ts';
import { learns, suggest } from './index.ts';
import { Search } from './search.ts';

const THREAD = new URL(import.meta.url.endsWith('.ts') ? './thread.ts' : './search-thread.js', import.meta.url);

export interface SuggesterOptions {
  /** How many fits may run at once. Further ones wait their turn. */
  maxThreads?: number;
  /** How long a thread outlives its last fit. */
  idleMs?: number;
  /** What a thread runs. */
  script?: URL;
}

/** One experiment's `Search`, wherever it runs. */
export interface SearchClient {
  answer(request: SearchRequest): Promise<Values | undefined>;
  /** Frees its history. */
  close(): void;
}

interface Job {
  request: SuggestRequest;
  resolve(values: Values | undefined): void;
  reject(error: unknown): void;
}

interface Thread {
  worker: Worker;
  job?: Job;
  idleTimer?: NodeJS.Timeout;
}

/** Keeps model fitting off the event loop. Threads start on demand and end when idle, to give their memory back. */
export class Suggester {
  readonly #maxThreads: number;
  readonly #idleMs: number;
  readonly #script: URL;
  readonly #threads = new Set<Thread>();
  readonly #waiting: Job[] = [];
  #closed = false;

  constructor({ maxThreads = 4, idleMs = 5000, script = THREAD }: SuggesterOptions = {}) {
    this.#maxThreads = maxThreads;
    this.#idleMs = idleMs;
    this.#script = script;
  }

  get threads(): number {
    return this.#threads.size;
  }

  /** One for each Engine. */
  open(): SearchClient {
    const search = new Search();
    return {
      answer: async (request) =>
        request.kind === 'explore' ? search.answer(request) : this.suggest(search.withHistory(request)),
      close() {},
    };
  }

  async suggest(request: SuggestRequest): Promise<Values | undefined> {
    if (this.#closed) throw new Error('The suggester is closed');
    if (!learns(request.algorithm)) return suggest(request);
    return new Promise((resolve, reject) => {
      this.#waiting.push({ request, resolve, reject });
      this.#dispatch();
    });
  }

  /** Suggestions that are still awaited are rejected. */
  async close(): Promise<void> {
    this.#closed = true;
    const error = new Error('The suggester is closed');
    for (const job of this.#waiting.splice(0)) job.reject(error);
    await Promise.all([...this.#threads].map((thread) => this.#end(thread, error)));
  }

  #dispatch(): void {
    while (this.#waiting.length > 0) {
      const idle = [...this.#threads].find((thread) => !thread.job);
      if (!idle && this.#threads.size >= this.#maxThreads) return;
      const job = this.#waiting.shift() as Job;
      try {
        const thread = idle ?? this.#start();
        thread.worker.postMessage(job.request);
        thread.job = job;
        clearTimeout(thread.idleTimer);
        thread.worker.ref();
      } catch (error) {
        job.reject(error);
      }
    }
  }

  #start(): Thread {
    // A fit makes only short-lived garbage, so a small nursery costs little time and saves tens of MiB.
    const worker = new Worker(this.#script, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 8 } });
    const thread: Thread = { worker };
    this.#threads.add(thread);
    worker.on('message', (values: Values | undefined) => {
      thread.job?.resolve(values);
      this.#rest(thread);
      this.#dispatch();
    });
    worker.on('error', (error) => void this.#end(thread, error));
    worker.on('exit', (code) => void this.#end(thread, new Error(`A search thread exited with code ${code}`)));
    this.#rest(thread);
    return thread;
  }

  #rest(thread: Thread): void {
    thread.job = undefined;
    thread.worker.unref();
    thread.idleTimer = setTimeout(() => void this.#end(thread), this.#idleMs).unref();
  }

  async #end(thread: Thread, error?: unknown): Promise<void> {
    if (!this.#threads.delete(thread)) return;
    clearTimeout(thread.idleTimer);
    thread.job?.reject(error);
    this.#dispatch();
    await thread.worker.terminate();
  }
}
