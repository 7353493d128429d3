import type { Answer, SearchRequest } from './contract.ts';
import { learns } from './samplers/table.ts';
import { Search } from './search.ts';
import { ThreadPool, type ThreadPoolOptions } from './threads/thread-pool.ts';
import { ThreadedSearch } from './threads/threaded-search.ts';

const THREAD = new URL(import.meta.url.endsWith('.ts') ? './thread.ts' : './search-thread.js', import.meta.url);

/** One experiment's `Search`, wherever it runs. */
export interface SearchClient {
  answer(request: SearchRequest): Promise<Answer>;
  /** Frees its history. Requests that have not been answered may fail. */
  close(): void;
}

/** Runs the searches of all experiments, and keeps model fitting off the event loop. */
export class Suggester {
  readonly #pool: ThreadPool;
  #opened = 0;

  constructor(options: Partial<ThreadPoolOptions> = {}) {
    this.#pool = new ThreadPool({ maxThreads: 4, idleMs: 5000, timeLimitMs: 120_000, script: THREAD, ...options });
  }

  get threads(): number {
    return this.#pool.size;
  }

  /** One for each Engine. An algorithm that does not learn is answered at once, without a thread. */
  open(): SearchClient {
    const [direct, threaded] = [new Search(), new ThreadedSearch(this.#opened++, this.#pool)];
    return {
      answer: async (request) =>
        request.kind !== 'newTrial' || learns(request.algorithm) || request.edited
          ? threaded.answer(request)
          : direct.answer(request),
      close: () => threaded.close(new Error('The search is closed')),
    };
  }

  /** Requests that need a thread and have not been answered fail, and so do later ones. */
  close(): Promise<void> {
    return this.#pool.close(new Error('The suggester is closed'));
  }
}
