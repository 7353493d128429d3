import { sharedDir } from '../protocol/layout.ts';
import type { Notice, Outcome, Report } from '../protocol/notices.ts';
import type { Assignment, Order, Settings } from '../protocol/orders.ts';
import { Attempt } from './attempt.ts';
import type { RunnerContext } from './context.ts';
import type { Runner, RunnerOptions } from './contract.ts';
import { type Halt, orderedHalt } from './control.ts';
import { reportFromElsewhere } from './final-report.ts';
import { DEFAULT_GRACE_SECONDS, HostPool } from './host-pool.ts';
import { Notifier } from './notifier.ts';
import { outcomeOf } from './outcomes.ts';
import { TaskList } from './task-list.ts';
import { makeFolders, type VolumeKind, volumeKind } from './volume.ts';

const TICK_MILLISECONDS = 250;
const TERMINATED = outcomeOf('Terminated', 'Its worker was told to shut down.');

const NO_SETTINGS = 'an order came before the settings';

type Id = { trial: number; attempt: number };
const keyOf = ({ trial, attempt }: Id): string => `${trial}/${attempt}`;

export function createRunner(options: RunnerOptions): Runner {
  return new SlotRunner(options);
}

class SlotRunner implements Runner, RunnerContext {
  readonly options: RunnerOptions;
  readonly pool: HostPool;
  readonly notifier = new Notifier();
  readonly #tasks = new TaskList(this);
  /** In the order of their assignment, whether they are running or waiting for a slot. */
  readonly #attempts = new Map<string, Attempt>();
  readonly #running = new Map<Attempt, Promise<void>>();
  /** The final reports that have no `ack` yet. */
  readonly #ended = new Map<string, Report>();
  #started: boolean;
  #settings: Settings | undefined;
  #volume: VolumeKind | undefined;
  #ticker: NodeJS.Timeout | undefined;
  #draining: Outcome | undefined;

  constructor(options: RunnerOptions) {
    this.options = options;
    this.pool = new HostPool(options, this.notifier);
    this.#started = !options.started;
    void options.started?.then(() => {
      this.#started = true;
      this.#wakeAll();
    });
  }

  get settings(): Settings {
    if (!this.#settings) throw new Error(NO_SETTINGS);
    return this.#settings;
  }

  get started(): boolean {
    return this.#started;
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
        this.#attempts.get(keyOf(order))?.proceed(order.iteration);
        break;
      case 'halt':
        this.#halt(order);
        break;
      case 'ack':
        this.#ended.delete(keyOf(order));
        break;
      case 'task':
        if (!this.#settings) throw new Error(NO_SETTINGS);
        this.#tasks.run(order.id, order.task);
    }
  }

  connect(send: ((notice: Notice) => void) | undefined): void {
    if (send) {
      const reports = [...this.#attempts.values().map((attempt) => attempt.issueReport()), ...this.#ended.values()];
      const draining = this.#draining !== undefined;
      this.notifier.connect(send, { type: 'hello', reports, draining, taskSilence: this.#tasks.silence });
    } else {
      this.notifier.disconnect();
    }
    this.#wakeAll();
  }

  async drain(graceSeconds: number, outcome = TERMINATED): Promise<void> {
    if (!this.#draining) {
      this.#draining = outcome;
      this.notifier.send({ type: 'draining' });
    }
    const halt: Halt = { cause: 'drain', outcome: this.#draining, graceSeconds };
    for (const attempt of [...this.#attempts.values()]) {
      if (this.#running.has(attempt)) attempt.halt(halt);
      else this.#end({ ...attempt.issueReport(), outcome: halt.outcome });
    }
    await Promise.all([...this.#running.values(), this.#tasks.stop()]);
  }

  reports(): Report[] {
    return [...this.#attempts.values().map((attempt) => attempt.snapshot()), ...this.#ended.values()];
  }

  running(): ReturnType<Runner['running']> {
    return Array.from(this.#running.keys(), (attempt) => ({
      settings: this.settings,
      assignment: attempt.assignment,
      report: attempt.snapshot(),
    }));
  }

  async close(): Promise<void> {
    // Whoever closes a runner has stopped listening to it.
    this.notifier.disconnect();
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
    else if (attempt) this.#end({ ...attempt.issueReport(), outcome: halt.outcome });
    else this.#end(this.#ended.get(keyOf(order)) ?? reportFromElsewhere(this.#settings?.root, order, halt.outcome));
  }

  #fillSlots(): void {
    for (const attempt of this.#attempts.values()) {
      if (this.#running.size >= this.settings.slots) return;
      // An attempt waits for the previous attempt of its trial, whose last checkpoint it needs.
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
    this.notifier.send({ type: 'report', report });
  }

  #tick(): void {
    for (const attempt of this.#running.keys()) attempt.tick();
    if (this.#running.size > 0) return;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }

  #wakeAll(): void {
    for (const attempt of this.#running.keys()) attempt.wake();
  }
}
