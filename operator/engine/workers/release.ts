import type { Config } from '../config.ts';
import type { LifeCycle } from '../life-cycle/life-cycle.ts';
import type { TaskSlot } from '../tasks/task-slot.ts';
import type { WorkerPool } from './pool.ts';
import type { Worker } from './worker.ts';

/** A reusable worker with nothing to do is kept this long, in case work is about to come. */
const IDLE_MS = 10_000;

interface Parts {
  config: Config;
  pool: WorkerPool;
  lifeCycle: LifeCycle;
  taskSlot: TaskSlot;
}

/** Stops the workers that have nothing left to do or to report. */
export function releaseWorkers(parts: Parts, now: number): void {
  for (const worker of parts.pool.workers) {
    if (worker.isStopping) continue;
    const idle = worker.link === 'connected' && worker.placements.length === 0 && parts.taskSlot.worker !== worker;
    if (idle) worker.markIdle(now);
    if (!isNeeded(parts, worker, now)) worker.stop();
  }
}

export function idleDeadlines(pool: WorkerPool): number[] {
  return pool.workers.map(({ idleSince = Infinity }) => idleSince + IDLE_MS);
}

function isNeeded({ config, pool, lifeCycle, taskSlot }: Parts, worker: Worker, now: number): boolean {
  const hasTask = taskSlot.worker === worker;
  const hasCurrentAttempt = (): boolean => worker.activePlacements.some((placement) => pool.isCurrent(placement));
  if (worker.link === 'unknown') return true;
  // The driver replaces one that stays silent. Until then it may be training well.
  if (worker.link === 'silent') return lifeCycle.isTraining || hasCurrentAttempt();
  if (worker.link === 'starting') {
    // One that has not started is replaced as soon as its template is edited.
    if (worker.plan.revision !== config.current.templateHash) return false;
    if (hasTask) return !config.spec.suspend || lifeCycle.stage.name !== 'active';
    return lifeCycle.isTraining && hasCurrentAttempt();
  }
  if (hasTask) return lifeCycle.isTraining || taskSlot.kind !== 'prepare';
  if (worker.placements.length > 0) return true;
  return lifeCycle.isTraining && pool.isReusable(worker) && now < (worker.idleSince ?? now) + IDLE_MS;
}
