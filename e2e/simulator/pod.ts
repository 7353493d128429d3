import type { Input, WorkerPlan } from '../../operator/engine/contract.ts';
import type { Notice, Report } from '../../trial-runner/protocol/notices.ts';
import type { Assignment, Order, Settings, Task } from '../../trial-runner/protocol/orders.ts';
import type { Boot } from '../../trial-runner/protocol/pod.ts';
import { Attempt } from './attempt.ts';
import { checkAck, checkStart, prune } from './promises.ts';
import { insist, type World } from './world.ts';

/** A model of a pod and its sidecar. */
export class Pod {
  readonly name: string;
  readonly plan: WorkerPlan;
  state: 'pending' | 'running' | 'ended' = 'pending';
  /** Its deletion has been asked for. */
  deleting = false;
  /** That request has reached the API server. */
  terminating = false;
  /** How it ended, as its status shows. */
  end?: Extract<Input, { type: 'workerEnded' }>;
  /** The operator's end of the stream, while there is one. */
  peer?: (notice: Notice) => void;
  readonly #world: World;
  readonly #boot: Boot;
  readonly #attempts = new Map<string, Attempt>();
  #settings: Settings;
  #draining = false;

  constructor(world: World, name: string, plan: WorkerPlan, boot: Boot) {
    this.#world = world;
    this.name = name;
    this.plan = plan;
    this.#boot = boot;
    this.#settings = boot.settings;
  }

  get running(): Attempt[] {
    return [...this.#attempts.values()].filter((attempt) => attempt.running);
  }

  get #reports(): Report[] {
    return [...this.#attempts.values()].map((attempt) => attempt.report);
  }

  start(): void {
    this.state = 'running';
    for (const assignment of this.#boot.assignments) this.#assign(assignment);
  }

  connect(peer: (notice: Notice) => void): void {
    this.peer = peer;
    peer({ type: 'hello', reports: this.#reports, draining: this.#draining });
  }

  obey(order: Order): void {
    if (this.state !== 'running') return;
    if (order.type === 'settings') this.#settings = order.settings;
    else if (order.type === 'assign') this.#assign(order.assignment);
    else if (order.type === 'task') this.#perform(order.id, order.task);
    else if (order.type !== 'ack') this.#attempts.get(`${order.trial}/${order.attempt}`)?.obey(order);
    else {
      checkAck(this.#world, order);
      this.#attempts.delete(`${order.trial}/${order.attempt}`);
    }
  }

  /** What SIGTERM does. */
  drain(): void {
    this.#draining = true;
    this.peer?.({ type: 'draining' });
    for (const attempt of this.running) attempt.drain();
  }

  /** Without `farewell`, its termination message is lost too. */
  stop(crash: boolean, farewell: boolean): void {
    if (this.state === 'ended') return;
    const reports = farewell ? this.#reports.filter((report) => report.outcome) : [];
    for (const attempt of this.running) attempt.kill();
    this.state = 'ended';
    this.peer = undefined;
    this.end = { type: 'workerEnded', worker: this.name, reports, crash, cause: { reason: 'PodEnded', message: '' } };
  }

  #assign(assignment: Assignment): void {
    const key = `${assignment.trial}/${assignment.attempt}`;
    if (this.#attempts.has(key)) return;
    const attempt = new Attempt(this.#world, assignment, {
      settings: () => this.#settings,
      connected: () => this.peer !== undefined,
      send: (report) => this.peer?.({ type: 'report', report }),
    });
    this.#attempts.set(key, attempt);
    if (this.#draining) attempt.drain();
    attempt.start();
    if (!attempt.running) return;
    insist(this.running.length <= this.plan.slots, () => `${this.name} runs more attempts than it has slots`);
    checkStart(this.#world, assignment);
  }

  #perform(id: string, task: Task): void {
    if (task.kind === 'prune') for (const retention of task.retentions) prune(this.#world, retention);
    if (task.kind === 'export') {
      const source = task.assignment.restore?.checkpoint ?? '';
      insist(this.#world.checkpoints.has(source), () => `the export needs the pruned checkpoint ${source}`);
    }
    this.peer?.({ type: 'taskDone', id, schedule: task.kind === 'schedule' ? this.#world.schedule : undefined });
  }
}
