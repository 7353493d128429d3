import { availableParallelism } from 'node:os';
import type { Settings } from '../protocol/orders.ts';
import type { Host, HostAnswer, RunnerOptions } from './contract.ts';
import { processEnvironment } from './environment.ts';
import { HostFactory } from './hosts/index.ts';
import type { Notifier } from './notifier.ts';
import { inWords } from './silence.ts';

export const DEFAULT_GRACE_SECONDS = 30;

/** The idle hosts: spares, which have only loaded the trainable, and used ones that can take another. */
export class HostPool {
  readonly #options: RunnerOptions;
  readonly #notifier: Notifier;
  readonly #cpus: number;
  readonly #spares: Host[] = [];
  readonly #used: Host[] = [];
  #factory: HostFactory | undefined;
  #closed = false;

  constructor(options: RunnerOptions, notifier: Notifier) {
    this.#notifier = notifier;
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
    while ((await this.cleanUp(host, { type: 'exit' })).type !== 'exited') host.kill();
  }

  /** A host that takes longer than the grace period is killed. Its trial's outcome stands, so that is only a warning. */
  async cleanUp(host: Host, request: { type: 'end' | 'exit' }): Promise<HostAnswer> {
    const seconds = this.#options.graceSeconds ?? DEFAULT_GRACE_SECONDS;
    let where: Promise<string> | undefined;
    const timer = setTimeout(() => (where = host.abort()), 1000 * seconds);
    const answer = await host.call(request);
    clearTimeout(timer);
    if (!where) return answer;
    const message = `A trainable's clean-up took longer than ${inWords(seconds)}, and was killed.\n${await where}`;
    this.#notifier.warn({ reason: 'LongSilence', message }, 'clean-up');
    return host.call({ type: 'exit' });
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
    const { env, defaults } = processEnvironment(settings, this.#cpus, this.#options.gpus);
    this.#factory ??= new HostFactory(this.#options, (warning, key) => this.#notifier.warn(warning, key));
    return this.#factory.start(settings, env, defaults);
  }
}
