import type { Cause } from '../../../reasons/table.ts';
import type { Notice } from '../../../trial-runner/protocol/notices.ts';
import type { Task } from '../../../trial-runner/protocol/orders.ts';
import { shortHash } from '../../api/names.ts';
import type { Config } from '../config.ts';
import type { Diagnostics } from '../life-cycle/diagnostics.ts';
import type { WorkerPool } from '../workers/pool.ts';
import type { Worker } from '../workers/worker.ts';

/** A finishing experiment waits this long for a task's worker to start once it has left any queue, and then skips the task. */
const START_TIMEOUT_MS = 300_000;

type TaskDone = Extract<Notice, { type: 'taskDone' }>;

export interface TaskRequest {
  /** A runner gives a repeated id the same answer, without doing the work again. */
  id: string;
  task: Task;
  /** A `task` worker runs the user's image. Any worker can do a `helper`'s work. */
  role: 'task' | 'helper';
  onDone(result: Pick<TaskDone, 'error' | 'schedule'>, now: number): void;
  /** It was disrupted or cancelled, and has no result. */
  onInterrupted?(): void;
}

/** Runs the work that is not a trial, one task at a time. */
export class TaskSlot {
  readonly #config: Config;
  readonly #pool: WorkerPool;
  readonly #diagnostics: Diagnostics;
  #running?: { request: TaskRequest; worker: Worker; sent: boolean; admittedAt?: number };
  #started = 0;

  constructor(config: Config, pool: WorkerPool, diagnostics: Diagnostics) {
    this.#config = config;
    this.#pool = pool;
    this.#diagnostics = diagnostics;
  }

  get worker(): Worker | undefined {
    return this.#running?.worker;
  }

  get kind(): Task['kind'] | undefined {
    return this.#running?.request.task.kind;
  }

  get hasConnectedWorker(): boolean {
    return this.#existingWorker('helper')?.link === 'connected';
  }

  *deadlines(): Generator<number> {
    const { worker, admittedAt } = this.#running ?? {};
    if (worker?.link === 'starting' && worker.stallCause?.reason !== 'Queued')
      yield (admittedAt ?? worker.createdAt) + START_TIMEOUT_MS;
  }

  /** Does nothing while another task runs, or no worker can be had. The caller asks again at the next decision. */
  start(request: TaskRequest, now: number): void {
    if (this.#running) return;
    const worker = this.#existingWorker(request.role) ?? this.#newWorker(request, now);
    if (!worker) return;
    this.#running = { request, worker, sent: false };
    this.#started++;
  }

  /** Sends the task, once on each connection. */
  sync(): void {
    const running = this.#running;
    if (!running || running.sent || running.worker.link !== 'connected') return;
    running.worker.send({ type: 'task', id: running.request.id, task: running.request.task });
    running.sent = true;
  }

  cancel(): void {
    this.#take()?.onInterrupted?.();
  }

  failIfNotStarted(now: number): void {
    if (!this.deadlines().some((deadline) => deadline <= now)) return;
    const error = this.worker?.stallCause?.message ?? 'Its pod did not start.';
    this.#take()?.onDone({ error }, now);
  }

  /** The worker's pod has passed its scheduling gates. */
  onAdmitted(worker: Worker, now: number): void {
    if (this.#running?.worker === worker) this.#running.admittedAt = now;
  }

  onConnect(worker: Worker): void {
    if (this.#running?.worker === worker) this.#running.sent = false;
  }

  onDone(worker: Worker, notice: TaskDone, now: number): void {
    if (this.worker === worker && this.#running?.request.id === notice.id) this.#take()?.onDone(notice, now);
  }

  onWorkerEnded(worker: Worker, crash: Cause | undefined, now: number): void {
    if (this.worker !== worker) return;
    // A helper's task that borrowed a trial's worker did not cause its crash.
    const borrowed = this.#running?.request.role === 'helper' && worker.plan.role !== 'helper';
    if (crash && !borrowed) this.#take()?.onDone({ error: crash.message }, now);
    else this.cancel();
  }

  #take(): TaskRequest | undefined {
    const request = this.#running?.request;
    this.#running = undefined;
    return request;
  }

  #existingWorker(role: TaskRequest['role']): Worker | undefined {
    const { templateHash } = this.#config.current;
    const suits = ({ plan, activePlacements }: Worker): boolean =>
      plan.role !== 'helper' && plan.revision === templateHash && activePlacements.length === 0;
    const workers = this.#pool.workers.filter((worker) => !worker.isLeaving && (role === 'helper' || suits(worker)));
    return (
      workers.find(({ link }) => link === 'connected') ??
      workers.find(({ link, plan }) => link === 'starting' && plan.role === role)
    );
  }

  #newWorker({ role, task }: TaskRequest, now: number): Worker | undefined {
    const gpuTaken = this.#pool.workers.some((worker) => worker.mayHoldGpu);
    if (this.#diagnostics.blockingCause || (role === 'task' && gpuTaken)) return undefined;
    const suffix = `${task.kind}-${shortHash(`${now}/${this.#started}`, 4)}`;
    return this.#pool.start(suffix, { role, slots: 1, single: true }, [], now);
  }
}
