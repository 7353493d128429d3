import { spawnSync } from 'node:child_process';
import { RunRefused } from './run-error.ts';

/** The GPUs that this process may use, as `CUDA_VISIBLE_DEVICES` names them. */
export function visibleGpus(): string[] {
  const listed = process.env.CUDA_VISIBLE_DEVICES;
  if (listed !== undefined) {
    const ids = listed.split(',').map((id) => id.trim());
    // CUDA reads the list only up to its first invalid entry, so "-1" hides them all.
    const invalid = ids.findIndex((id) => !/^(\d+|(GPU|MIG)-.+)$/.test(id));
    return invalid < 0 ? ids : ids.slice(0, invalid);
  }
  const query = spawnSync('nvidia-smi', ['--query-gpu=uuid', '--format=csv,noheader'], {
    encoding: 'utf8',
    timeout: 30_000,
  });
  return query.status === 0 ? query.stdout.split(/\s+/).filter(Boolean) : [];
}

/** Hands each worker its own GPUs. Workers whose template asks for none share out whatever the machine has. */
export class GpuPool {
  /** How many workers fit at once. */
  readonly capacity: number;
  readonly #users: Map<string, number>;
  readonly #each: number;
  readonly #exclusive: boolean;

  constructor(gpus: string[], asked: number, workers: number) {
    if (gpus.length > 0 && asked > gpus.length) {
      throw new RunRefused(`spec.template: a worker asks for ${asked} GPUs, and this machine has ${gpus.length}.`);
    }
    this.#users = new Map(gpus.map((gpu) => [gpu, 0]));
    this.#exclusive = asked > 0 && gpus.length > 0;
    this.#each = Math.min(gpus.length, asked || Math.max(1, Math.floor(gpus.length / workers)));
    this.capacity = this.#exclusive ? Math.floor(gpus.length / asked) : Infinity;
  }

  /** Undefined while they are still held by a worker that is on its way out. */
  take(): string[] | undefined {
    const chosen = [...this.#users].sort((a, b) => a[1] - b[1]).slice(0, this.#each);
    if (this.#exclusive && chosen.some(([, users]) => users > 0)) return undefined;
    for (const [gpu, users] of chosen) this.#users.set(gpu, users + 1);
    return chosen.map(([gpu]) => gpu);
  }

  give(gpus: string[]): void {
    for (const gpu of gpus) this.#users.set(gpu, (this.#users.get(gpu) ?? 1) - 1);
  }
}
