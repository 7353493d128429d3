import type { Notice } from '../protocol/notices.ts';
import type { Task } from '../protocol/orders.ts';
import { clip, errorText, outcomeOfError } from './outcomes.ts';
import { DEFAULT_SILENCE_SECONDS, inWords } from './silence.ts';
import { runTask } from './tasks.ts';
import type { Worker } from './worker.ts';

const MAX_ANSWERS = 64;

/** Runs tasks beside the attempts, in no slot, and remembers the latest answers for a repeat. */
export class TaskList {
  readonly #worker: Worker;
  readonly #abort = new AbortController();
  readonly #tasks = new Map<string, Promise<void>>();
  readonly #answers = new Map<string, Notice>();

  constructor(worker: Worker) {
    this.#worker = worker;
  }

  get busy(): boolean {
    return this.#tasks.size > 0;
  }

  run(id: string, task: Task): void {
    const answer = this.#answers.get(id);
    if (answer) this.#worker.send(answer);
    else if (!this.#tasks.has(id) && !this.#abort.signal.aborted) this.#tasks.set(id, this.#run(id, task));
  }

  /** A task that is cut short gets no answer, so that the engine gives it to another worker. */
  async stop(): Promise<void> {
    this.#abort.abort();
    await Promise.all(this.#tasks.values());
  }

  async #run(id: string, task: Task): Promise<void> {
    const signal = AbortSignal.any([this.#abort.signal]);
    const { silenceSeconds = DEFAULT_SILENCE_SECONDS } = this.#worker.options;
    const message = `The ${task.kind} task has run for ${inWords(silenceSeconds)}, and may hang.`;
    const timer = setTimeout(() => this.#worker.warn({ reason: 'LongSilence', message }), 1000 * silenceSeconds);
    const answer = await runTask(this.#worker, task, signal).then(
      (schedule): Notice => ({ type: 'taskDone', id, ...(schedule && { schedule }) }),
      (error): Notice | undefined => {
        const { reason, message = reason } = outcomeOfError(error, this.#worker.settings.root);
        if (signal.aborted && reason !== 'ContainerLost') return undefined;
        return { type: 'taskDone', id, error: reason === 'RunnerError' ? clip(errorText(error)) : message };
      },
    );
    clearTimeout(timer);
    this.#tasks.delete(id);
    if (!answer) return;
    this.#answers.set(id, answer);
    if (this.#answers.size > MAX_ANSWERS) this.#answers.delete(this.#answers.keys().next().value ?? id);
    this.#worker.send(answer);
  }
}
