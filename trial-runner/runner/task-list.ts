import type { Notice } from '../protocol/notices.ts';
import type { Task } from '../protocol/orders.ts';
import type { RunnerContext } from './context.ts';
import { clip, errorText, outcomeOfError } from './outcomes.ts';
import { DEFAULT_SILENCE_SECONDS, inWords } from './silence.ts';
import { runTask } from './tasks.ts';

const MAX_ANSWERS = 64;

/**
 * Runs tasks alongside the attempts, without using a slot. It keeps the latest answers, in case an order is repeated.
 */
export class TaskList {
  readonly #runner: RunnerContext;
  readonly #abort = new AbortController();
  readonly #tasks = new Map<string, Promise<void>>();
  readonly #answers = new Map<string, Notice>();

  constructor(runner: RunnerContext) {
    this.#runner = runner;
  }

  get busy(): boolean {
    return this.#tasks.size > 0;
  }

  run(id: string, task: Task): void {
    const answer = this.#answers.get(id);
    if (answer) this.#runner.notifier.send(answer);
    else if (!this.#tasks.has(id) && !this.#abort.signal.aborted) this.#tasks.set(id, this.#run(id, task));
  }

  /** An interrupted task gets no answer, so that the engine gives it to another worker. */
  async stop(): Promise<void> {
    this.#abort.abort();
    await Promise.all(this.#tasks.values());
  }

  async #run(id: string, task: Task): Promise<void> {
    const signal = AbortSignal.any([this.#abort.signal]);
    const { silenceSeconds = DEFAULT_SILENCE_SECONDS } = this.#runner.options;
    const message = `The ${task.kind} task has run for ${inWords(silenceSeconds)}, and may be stuck.`;
    const timer = setTimeout(
      () => this.#runner.notifier.warn({ reason: 'LongSilence', message }),
      1000 * silenceSeconds,
    );
    const answer = await runTask(this.#runner, task, signal).then(
      (schedule): Notice => ({ type: 'taskDone', id, ...(schedule && { schedule }) }),
      (error): Notice | undefined => {
        const { reason, message = reason } = outcomeOfError(error, this.#runner.settings.root);
        if (signal.aborted && reason !== 'ContainerLost') return undefined;
        return { type: 'taskDone', id, error: reason === 'RunnerError' ? clip(errorText(error)) : message };
      },
    );
    clearTimeout(timer);
    this.#tasks.delete(id);
    if (!answer) return;
    this.#answers.set(id, answer);
    if (this.#answers.size > MAX_ANSWERS) this.#answers.delete(this.#answers.keys().next().value ?? id);
    this.#runner.notifier.send(answer);
  }
}
