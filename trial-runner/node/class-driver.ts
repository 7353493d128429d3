import type { HostReply, Start } from '../protocol/host.ts';
import { finishCheckpoint, openPermissions, readCheckpoint } from './checkpoint.ts';
import type { Trainable } from './trainable.ts';
import type { CurrentTrial, Driver } from './trial.ts';
import { ContractError, parseConfig, snapshotMetrics } from './wire.ts';

export class ClassDriver implements Driver {
  readonly loaded: Driver['loaded'];
  readonly #trial: CurrentTrial;
  readonly #construct: () => Trainable;
  #instance: Trainable | undefined;

  /** `methods` shows what an instance can do, so that a spare process need not construct one. */
  constructor(trial: CurrentTrial, methods: Trainable, construct: () => Trainable) {
    this.#trial = trial;
    this.#construct = construct;
    const has = (name: keyof Trainable): boolean => typeof methods[name] === 'function';
    this.loaded = {
      type: 'loaded',
      kind: 'class',
      canSave: has('saveCheckpoint'),
      canReset: has('resetConfig'),
      canExport: has('exportModel'),
    };
  }

  async start(request: Start): Promise<boolean> {
    const previous = this.#trial.request;
    this.#trial.enter(request);
    const firstConfig = parseConfig(request.donorConfig ?? request.config);
    if (!previous) {
      this.#instance = this.#construct();
      await this.#instance.setup?.(firstConfig, this.#trial.context());
    } else if (!(await this.#tryReset(firstConfig))) {
      // The cleanup that follows belongs to the trial that built the instance.
      this.#trial.enter(previous);
      return false;
    }
    if (request.restore) {
      if (!this.#instance?.loadCheckpoint) {
        throw new ContractError('load', 'the trainable has no loadCheckpoint method to resume from its checkpoint');
      }
      this.#trial.iteration = request.restore.iteration;
      await this.#instance.loadCheckpoint(readCheckpoint(request.restore.dir));
    }
    if (request.donorConfig === undefined) return true;
    return (await this.#instance?.resetConfig?.(parseConfig(request.config))) === true;
  }

  async #tryReset(config: Record<string, unknown>): Promise<boolean> {
    try {
      return (await this.#instance?.resetConfig?.(config)) === true;
    } catch (error) {
      console.error('resetConfig threw, so the trial gets a fresh process:', error);
      return false;
    }
  }

  async step(): Promise<HostReply> {
    const began = performance.now();
    const returned = await this.#instance?.step();
    const seconds = (performance.now() - began) / 1000;
    const metrics = snapshotMetrics(returned, 'step() returned');
    this.#trial.iteration += 1;
    return { type: 'result', metrics, seconds, done: this.#trial.stopped, wantsSave: !!metrics.should_checkpoint };
  }

  async save(dir: string): Promise<boolean> {
    return finishCheckpoint(dir, await this.#instance?.saveCheckpoint?.(dir));
  }

  async export(dir: string): Promise<void> {
    await this.#instance?.exportModel?.(dir);
    openPermissions(dir);
  }

  /** The instance stays as it is, for `resetConfig` or `cleanup`. */
  async end(): Promise<void> {}

  async cleanup(): Promise<void> {
    await this.#instance?.cleanup?.();
  }
}
