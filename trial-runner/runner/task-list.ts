import type { Notice, Schedule } from '../protocol/notices.ts';
import type { Task } from '../protocol/orders.ts';
import type { RunnerContext } from './context.ts';
import { clip, errorText, OutcomeError, outcomeOfError } from './outcomes.ts';
import { SilenceTimer } from './silence.ts';
import { TaskWatch } from './task-watch.ts';
import { runTask } from './tasks.ts';

const MAX_ANSWERS = 64;

/**
 * Runs tasks alongside the attempts, without using a slot. It keeps the latest answers, in case an order is repeated.
 */
export class TaskList {
  readonly #runner: RunnerContext;
  readonly #abort = new AbortController();
  readonly #tasks = new Map<string, Promise<void>>();
  readonly #watches = new Set<TaskWatch>();
  readonly #answers = new Map<string, Notice>();

  constructor(runner: RunnerContext) {
    this.#runner = runner;
  }

  get busy(): boolean {
    return this.#tasks.size > 0;
  }

  get silence(): string | undefined {
    return this.#watches.values().find(({ silence }) => silence)?.silence;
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
    const watch = new TaskWatch(this.#runner, task.kind);
    this.#watches.add(watch);
    const answer = await this.#runWithRetries(task, signal, watch).then(
      (schedule): Notice => ({ type: 'taskDone', id, ...(schedule && { schedule }) }),
      (error): Notice | undefined => {
        const { reason, message = reason } = outcomeOfError(error, this.#runner.settings.root);
        if (signal.aborted && reason !== 'ContainerLost') return undefined;
        return { type: 'taskDone', id, error: reason === 'RunnerError' ? clip(errorText(error)) : message };
      },
    );
    watch.close();
    this.#watches.delete(watch);
    this.#tasks.delete(id);
    if (!answer) return;
    this.#answers.set(id, answer);
    if (this.#answers.size > MAX_ANSWERS) this.#answers.delete(this.#answers.keys().next().value ?? id);
    this.#runner.notifier.send(answer);
  }

  async #runWithRetries(task: Task, signal: AbortSignal, watch: TaskWatch): Promise<Schedule | undefined> {
    for (let retries = 0; ; retries++) {
      const silence = new SilenceTimer();
      watch.follow({ silence });
      try {
        return await silence.during(task.kind, runTask(this.#runner, task, signal, watch));
      } catch (error) {
        const hasTimedOut = error instanceof OutcomeError && error.outcome.reason === 'TimedOut';
        if (!hasTimedOut || signal.aborted || retries >= (this.#runner.settings.stepTimeout?.retries ?? 0)) throw error;
      }
    }
  }
}
