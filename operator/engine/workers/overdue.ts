import type { Cause } from '../../../reasons/table.ts';
import type { Config } from '../config.ts';
import type { LifeCycle } from '../life-cycle/life-cycle.ts';
import type { Outbox } from '../outbox.ts';
import type { TaskSlot } from '../tasks/task-slot.ts';
import type { WorkerPool } from './pool.ts';
import type { Worker } from './worker.ts';

// A runner limits its own waits. These limits are for one that does not: it hangs itself, or an earlier release started it.

/** A runner that is still waiting for a step or a save reports every minute. */
const UNANSWERED_HALT_SECONDS = 900;
const TIMES_THE_MEAN_STEP = 5;
const UNANSWERED_TASK_SECONDS = 4 * 3600;
/** An export starts up, loads and exports, and each may take `budget.stepTimeout`. */
const WAITS_OF_A_TASK = 3;

interface Parts {
  config: Config;
  pool: WorkerPool;
  lifeCycle: LifeCycle;
  taskSlot: TaskSlot;
  outbox: Outbox;
}

/** Stops the workers that would otherwise keep a pause, `suspend` or the experiment's end from ever completing. */
export function stopOverdueWorkers(parts: Parts, now: number): void {
  const { pool, taskSlot, lifeCycle, outbox } = parts;
  if (lifeCycle.stage.name === 'finishing' && taskSlot.worker?.link === 'connected') taskSlot.worker.awaitTask(now);
  for (const worker of pool.workers) {
    for (const placement of worker.activePlacements) placement.expectAnswer(now);
    if (overdueAt(parts, worker) > now) continue;
    const message = `${worker.name} did not end its work when it should have, so it was stopped.`;
    const cause: Cause = { reason: 'LongSilence', message };
    outbox.event('Warning', cause);
    worker.stop();
    taskSlot.onWorkerEnded(worker, cause, now);
  }
}

export function overdueDeadlines(parts: Parts): number[] {
  return parts.pool.workers.map((worker) => overdueAt(parts, worker));
}

function overdueAt({ config, taskSlot, lifeCycle }: Parts, worker: Worker): number {
  // The driver replaces a worker that cannot be reached.
  if (worker.link !== 'connected' || worker.isStopping) return Infinity;
  const { seconds = 0, retries = 0 } = config.current.settings.stepTimeout ?? {};
  const halts = worker.activePlacements.map(
    ({ unansweredSince = Infinity, meanStepSeconds }) =>
      unansweredSince + 1000 * (UNANSWERED_HALT_SECONDS + Math.max(seconds, TIMES_THE_MEAN_STEP * meanStepSeconds)),
  );
  const isAwaited = taskSlot.worker === worker && lifeCycle.stage.name === 'finishing';
  const taskSeconds = UNANSWERED_TASK_SECONDS + WAITS_OF_A_TASK * (retries + 1) * seconds;
  const task = isAwaited ? (worker.taskAwaitedSince ?? Infinity) + 1000 * taskSeconds : Infinity;
  return Math.ceil(Math.min(task, ...halts));
}
