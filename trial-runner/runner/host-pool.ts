import { availableParallelism } from 'node:os';
import type { Settings } from '../protocol/orders.ts';
import type { Host, RunnerOptions } from './contract.ts';
import { processEnvironment } from './environment.ts';
import { HostFactory } from './hosts/index.ts';

export const DEFAULT_GRACE_SECONDS = 30;

/** The idle hosts: spares, which have only loaded the trainable, and used ones that can take another. */
export class HostPool {
  readonly #options: RunnerOptions;
  readonly #cpus: number;
  readonly #spares: Host[] = [];
  readonly #used: Host[] = [];
  #factory: HostFactory | undefined;
  #closed = false;

  constructor(options: RunnerOptions) {
    this.#options = options;
    this.#cpus = options.cpus ?? availableParallelism();
  }

  takeUsed(): Host | undefined {
    return this.#used.pop();
  }

  takeFresh(settings: Settings): Host {
    return this.#spares.shift() ?? this.#start(settings);
  }

  /** Loads the next trial's process while this one trains. A command has nothing to load ahead. */
  addSpare(settings: Settings): void {
    if (this.#closed || settings.reuse === 'Never' || settings.trainable.command) return;
    if (this.#spares.length < settings.slots) this.#spares.push(this.#start(settings));
  }

  /** False when there is no room for it, and the caller must retire it. */
  keep(host: Host, settings: Settings): boolean {
    if (this.#closed || this.#used.length >= settings.slots) return false;
    this.#used.push(host);
    return true;
  }

  /** Resolves once the process is gone, and its GPU memory with it. */
  async retire(host: Host): Promise<void> {
    const timer = setTimeout(() => host.kill(), 1000 * (this.#options.graceSeconds ?? DEFAULT_GRACE_SECONDS));
    while ((await host.call({ type: 'exit' })).type !== 'exited') host.kill();
    clearTimeout(timer);
  }

  /** Ends the idle hosts, and accepts no more. */
  async empty(): Promise<void> {
    this.#closed = true;
    const spares = this.#spares.splice(0);
    // A spare has set nothing up, and may still need a long time to load.
    for (const spare of spares) spare.kill();
    await Promise.all([...spares, ...this.#used.splice(0)].map((host) => host.ready.then(() => this.retire(host))));
  }

  async close(): Promise<void> {
    await this.empty();
    await this.#factory?.close();
  }

  #start(settings: Settings): Host {
    const { env, defaults } = processEnvironment(settings, this.#cpus);
    this.#factory ??= new HostFactory(this.#options);
    return this.#factory.start(settings, env, defaults);
  }
}
