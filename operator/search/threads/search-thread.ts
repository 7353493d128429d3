import { Worker } from 'node:worker_threads';
import type { Answer } from '../contract.ts';
import type { Step, ThreadMessage, ThreadReply } from './messages.ts';

/** One thread, which runs one step at a time. It ends if it crashes, or if a step takes longer than the limit. */
export class SearchThread {
  readonly #worker: Worker;
  readonly #timeLimitMs: number;
  readonly #onEnd: () => void;
  #running?: PromiseWithResolvers<ThreadReply>;
  #ended?: Promise<unknown>;

  constructor(script: URL, timeLimitMs: number, onEnd: () => void) {
    this.#timeLimitMs = timeLimitMs;
    this.#onEnd = onEnd;
    // A fit leaves only short-lived garbage, so a small young generation costs little time and saves tens of MiB.
    this.#worker = new Worker(script, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 8 } });
    this.#worker.on('message', (reply: ThreadReply) => this.#running?.resolve(reply));
    this.#worker.on('error', (error) => void this.end(error));
    this.#worker.on('exit', (code) => void this.end(new Error(`A search thread exited with code ${code}`)));
    // While a step runs, the timer of its limit keeps the process alive.
    this.#worker.unref();
  }

  get isBusy(): boolean {
    return this.#running !== undefined;
  }

  async run(search: number, step: Step): Promise<Answer> {
    this.#send({ type: 'step', search, step });
    this.#running = Promise.withResolvers();
    const limit = setTimeout(
      () => void this.end(new Error(`The search gave no answer within ${this.#timeLimitMs / 1000} s, and was stopped`)),
      this.#timeLimitMs,
    );
    try {
      const reply = await this.#running.promise;
      if ('error' in reply) throw reply.error;
      return reply.answer;
    } finally {
      clearTimeout(limit);
      this.#running = undefined;
    }
  }

  drop(search: number): void {
    this.#send({ type: 'drop', search });
  }

  /** A step that is running fails with `error`. */
  async end(error: unknown = new Error('The search is closed')): Promise<void> {
    if (!this.#ended) {
      this.#ended = this.#worker.terminate();
      this.#running?.reject(error);
      this.#onEnd();
    }
    await this.#ended;
  }

  #send(message: ThreadMessage): void {
    this.#worker.postMessage(message);
  }
}
