import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Order } from '../../trial-runner/protocol/orders.ts';
import type { Boot } from '../../trial-runner/protocol/pod.ts';
import type { Runner, Spawner } from '../../trial-runner/runner/contract.ts';
import { localSpawner } from '../../trial-runner/runner/hosts/index.ts';
import { createRunner } from '../../trial-runner/runner/runner.ts';
import type { Input } from '../engine/contract.ts';
import type { GpuPool } from './gpus.ts';
import { LoopbackGroup } from './loopback-group.ts';

export const HOSTS_DIR = fileURLToPath(
  new URL(import.meta.url.endsWith('.ts') ? '../../dist/hosts' : './hosts', import.meta.url),
);

export interface WorkerOptions {
  cwd: string;
  env: Record<string, string>;
  gpus: GpuPool;
  /** The cores of each worker, or of each of its ranks. */
  cpus: number;
  /** A private folder with a short path, for sockets. */
  scratch: string;
  prometheusUrl?: string;
}

/** A local worker is a runner in this process, and the trainable's processes that it starts. */
export class LocalWorkers {
  readonly #options: WorkerOptions;
  readonly #onInput: (input: Input) => void;
  readonly #waiting = new Map<string, Boot>();
  readonly #running = new Map<string, { runner: Runner; gpus: string[]; group?: LoopbackGroup }>();
  #started = 0;

  constructor(options: WorkerOptions, onInput: (input: Input) => void) {
    this.#options = options;
    this.#onInput = onInput;
  }

  start(worker: string, boot: Boot): void {
    this.#waiting.set(worker, boot);
    this.#launchWaiting();
  }

  send(worker: string, order: Order): void {
    this.#running.get(worker)?.runner.handle(order);
  }

  async stop(worker: string): Promise<void> {
    this.#waiting.delete(worker);
    const running = this.#running.get(worker);
    if (running) {
      await running.runner.close();
      running.group?.close();
      if (this.#running.delete(worker)) this.#options.gpus.release(running.gpus);
    }
    this.#onInput({ type: 'workerGone', worker });
    this.#launchWaiting();
  }

  async stopAll(): Promise<void> {
    this.#waiting.clear();
    await Promise.all([...this.#running.keys()].map((worker) => this.stop(worker)));
  }

  #launchWaiting(): void {
    const { cwd, env, cpus, scratch, prometheusUrl } = this.#options;
    for (const [worker, boot] of this.#waiting) {
      const gpus = this.#options.gpus.acquire();
      if (!gpus) return;
      this.#waiting.delete(worker);
      const spawnerOn = (own: string[] = []): Spawner =>
        localSpawner({ cwd, env: own.length > 0 ? { ...env, CUDA_VISIBLE_DEVICES: own.join(',') } : env });
      const spawn = spawnerOn(gpus[0]);
      const group = gpus.length > 1 ? new LoopbackGroup(gpus.slice(1).map((own) => spawnerOn(own))) : undefined;
      const runDir = join(scratch, String(this.#started++));
      const requested = this.#options.gpus.exclusive ? gpus[0]?.length : 0;
      const runner = createRunner({
        ...{ spawn, hostsDir: HOSTS_DIR, runDir, cpus, gpus: requested, prometheusUrl },
        ...(group && { group: () => group, started: group.started }),
      });
      this.#running.set(worker, { runner, gpus: gpus.flat(), group });
      runner.handle({ type: 'settings', settings: boot.settings });
      for (const assignment of boot.assignments) runner.handle({ type: 'assign', assignment });
      runner.connect((notice) => this.#onInput({ type: 'notice', worker, notice }));
    }
  }
}
