import type { Notice } from '../../../trial-runner/protocol/notices.ts';
import type { Task } from '../../../trial-runner/protocol/orders.ts';
import { hasError, type World } from '../world.ts';
import { prune } from './volume.ts';

/** A model of a runner's tasks. Each takes effect at the end of its time, when what it was based on is oldest. */
export class Tasks {
  readonly #world: World;
  readonly #pod: string;
  readonly #send: (notice: Notice) => void;
  /** By id. A task that still runs has no answer yet. */
  readonly #answers = new Map<string, Notice | undefined>();
  #stopped = false;

  constructor(world: World, pod: string, send: (notice: Notice) => void) {
    this.#world = world;
    this.#pod = pod;
    this.#send = send;
  }

  run(id: string, task: Task): void {
    const earlier = this.#answers.get(id);
    if (earlier) this.#send(earlier);
    if (this.#answers.has(id) || this.#stopped) return;
    this.#answers.set(id, undefined);
    const milliseconds = this.#world.timing('task');
    this.#world.onStage?.(this.#pod, 'task', milliseconds);
    this.#world.timeline.after(milliseconds, () => {
      if (this.#stopped) return;
      const answer: Notice = { type: 'taskDone', id, ...this.#finish(task) };
      this.#answers.set(id, answer);
      this.#send(answer);
    });
  }

  /** A task that is cut short gets no answer. */
  stop(cause: 'drain' | 'kill'): void {
    const busy = !this.#stopped && [...this.#answers.values()].includes(undefined);
    if (busy) this.#world.history.interruptions.add(`${cause} in task`);
    this.#stopped = true;
  }

  #finish(task: Task): Pick<Extract<Notice, { type: 'taskDone' }>, 'error' | 'schedule'> {
    const world = this.#world;
    if (task.kind === 'schedule') return { schedule: world.schedule };
    if (task.kind !== 'prepare' && hasError(world)) return { error: 'The volume did not answer.' };
    if (task.kind === 'prune') prune(world, task.retentions);
    if (task.kind === 'export') {
      const source = task.assignment.restore?.checkpoint ?? '';
      // An export that an earlier leader began may outlive its checkpoint.
      if (!world.checkpoints.has(source)) return { error: `The checkpoint ${source} is gone.` };
      world.exported = source;
    }
    return {};
  }
}
