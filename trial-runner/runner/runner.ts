import { sharedDir } from '../protocol/layout.ts';
import type { Notice, Outcome, Report } from '../protocol/notices.ts';
import type { Assignment, Order, Settings } from '../protocol/orders.ts';
import { Attempt } from './attempt.ts';
import type { Runner, RunnerOptions } from './contract.ts';
import { type Halt, orderedHalt } from './control.ts';
import { reportFromElsewhere } from './final-report.ts';
import { DEFAULT_GRACE_SECONDS, HostPool } from './host-pool.ts';
import { clip } from './outcomes.ts';
import { TaskList } from './task-list.ts';
import { makeFolders, type VolumeKind, volumeKind } from './volume.ts';
import type { Worker } from './worker.ts';

const TICK_MILLISECONDS = 250;
const MAX_WARNINGS = 256;
const TERMINATED: Outcome = { kind: 'Disrupted', reason: 'Terminated', message: 'Its worker was told to end.' };

type Id = { trial: number; attempt: number };
const keyOf = ({ trial, attempt }: Id): string => `${trial}/${attempt}`;

export function createRunner(options: RunnerOptions): Runner {
  return new SlotRunner(options);
}

class SlotRunner implements Runner, Worker {
  readonly options: RunnerOptions;
  readonly pool: HostPool;
  started: boolean;
  readonly #tasks = new TaskList(this);
  /** In the order that they came, whether they run or wait for a slot. */
  readonly #attempts = new Map<string, Attempt>();
  readonly #running = new Map<Attempt, Promise<void>>();
  readonly #ended = new Map<string, Report>();
  readonly #warned = new Set<string>();
  readonly #unsentWarnings: Notice[] = [];
  #settings: Settings | undefined;
  #send: ((notice: Notice) => void) | undefined;
  #volume: VolumeKind | undefined;
  #ticker: NodeJS.Timeout | undefined;
  #draining: Outcome | undefined;

  constructor(options: RunnerOptions) {
    this.options = options;
    this.pool = new HostPool(options);
    this.started = !options.started;
    void options.started?.then(() => {
      this.started = true;
      this.#wakeAll();
    });
  }

  get settings(): Settings {
    if (!this.#settings) throw new Error('an order came before the settings');
    return this.#settings;
  }

  get connected(): boolean {
    return this.#send !== undefined;
  }

  get busy(): boolean {
    return this.#attempts.size > 0 || this.#tasks.busy;
  }

  handle(order: Order): void {
    switch (order.type) {
      case 'settings':
        this.#settings = order.settings;
        this.#wakeAll();
        this.#fillSlots();
        break;
      case 'assign':
        this.#assign(order.assignment);
        break;
      case 'proceed':
        this.#attempts.get(keyOf(order))?.control.proceed(order.iteration);
        break;
      case 'halt':
        this.#halt(order);
        break;
      case 'ack':
        this.#ended.delete(keyOf(order));
        break;
      case 'task':
        if (this.settings) this.#tasks.run(order.id, order.task);
    }
  }

  connect(send: ((notice: Notice) => void) | undefined): void {
    this.#send = send;
    if (send) {
      send({ type: 'hello', reports: this.reports(), draining: this.#draining !== undefined });
      for (const warning of this.#unsentWarnings.splice(0)) send(warning);
    }
    this.#wakeAll();
  }

  async drain(graceSeconds: number, outcome = TERMINATED): Promise<void> {
    if (!this.#draining) {
      this.#draining = outcome;
      this.send({ type: 'draining' });
    }
    const halt: Halt = { cause: 'drain', outcome: this.#draining, graceSeconds };
    for (const attempt of [...this.#attempts.values()]) {
      if (this.#running.has(attempt)) attempt.halt(halt);
      else this.#end({ ...attempt.report(), outcome: halt.outcome });
    }
    await Promise.all([...this.#running.values(), this.#tasks.stop()]);
  }

  reports(): Report[] {
    return [...this.#attempts.values().map((attempt) => attempt.report()), ...this.#ended.values()];
  }

  running(): ReturnType<Runner['running']> {
    return Array.from(this.#running.keys(), (attempt) => ({
      settings: this.settings,
      assignment: attempt.assignment,
      report: attempt.report(),
    }));
  }

  async close(): Promise<void> {
    // Whoever closes a runner has stopped listening to it.
    this.#send = undefined;
    await Promise.all([this.drain(0), this.pool.empty()]);
    clearInterval(this.#ticker);
    await this.pool.close();
  }

  openVolume(): VolumeKind {
    if (this.#volume) return this.#volume;
    makeFolders(sharedDir(this.settings.root));
    this.#volume = volumeKind(this.settings.root);
    return this.#volume;
  }

  uses(dir: string): boolean {
    return this.#running.keys().some((attempt) => attempt.uses(dir));
  }

  send(notice: Notice): void {
    this.#send?.(notice);
  }

  warn(warning: { trial?: number; reason: string; message: string }, key = warning.message): void {
    const id = `${warning.reason}/${key}`;
    if (this.#warned.has(id) || this.#warned.size >= MAX_WARNINGS) return;
    this.#warned.add(id);
    const notice: Notice = { type: 'warning', ...warning, message: clip(warning.message) };
    if (this.#send) this.#send(notice);
    else this.#unsentWarnings.push(notice);
  }

  #assign(assignment: Assignment): void {
    const key = keyOf(assignment);
    if (this.#attempts.has(key) || this.#ended.has(key)) return;
    if (this.#draining) this.#end(reportFromElsewhere(this.#settings?.root, assignment, TERMINATED));
    else this.#attempts.set(key, new Attempt(this, assignment));
    this.#fillSlots();
  }

  #halt(order: Extract<Order, { type: 'halt' }>): void {
    const halt = orderedHalt(order, this.options.graceSeconds ?? DEFAULT_GRACE_SECONDS);
    const attempt = this.#attempts.get(keyOf(order));
    if (attempt && this.#running.has(attempt)) attempt.halt(halt);
    else if (attempt) this.#end({ ...attempt.report(), outcome: halt.outcome });
    else this.#end(this.#ended.get(keyOf(order)) ?? reportFromElsewhere(this.#settings?.root, order, halt.outcome));
  }

  #fillSlots(): void {
    for (const attempt of this.#attempts.values()) {
      if (this.#running.size >= this.settings.slots) return;
      // A successor waits for its predecessor's last checkpoint.
      if (this.#running.keys().some(({ assignment }) => assignment.trial === attempt.assignment.trial)) continue;
      // It starts after `handle` has returned, so that no notice reaches an engine in the middle of a decision.
      const ended = Promise.resolve().then(async () => {
        const report = await attempt.run();
        this.#running.delete(attempt);
        this.#end(report);
        this.#fillSlots();
      });
      this.#running.set(attempt, ended);
      this.#ticker ??= setInterval(() => this.#tick(), TICK_MILLISECONDS);
    }
  }

  #end(report: Report): void {
    this.#attempts.delete(keyOf(report));
    this.#ended.set(keyOf(report), report);
    this.send({ type: 'report', report });
  }

  #tick(): void {
    for (const attempt of this.#running.keys()) attempt.tick();
    if (this.#running.size > 0) return;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }

  #wakeAll(): void {
    for (const attempt of this.#running.keys()) attempt.control.wake();
  }
}
