import { spawnSync } from 'node:child_process';
import { RunRefused } from './run-refused.ts';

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

/** Gives each pod of a worker its own GPUs. If the template requests none, they divide the machine's GPUs among them. */
export class GpuPool {
  /** How many workers fit at once. */
  readonly capacity: number;
  /** Whether the template requests GPUs, and the machine has them. */
  readonly exclusive: boolean;
  /** How many GPUs a pod uses: a fraction, where they share one. */
  readonly share: number;
  readonly #users: Map<string, number>;
  readonly #perPod: number;
  readonly #pods: number;

  /** `requested` is for one pod, and a worker has `pods` of them. */
  constructor(gpus: string[], requested: number, workers: number, pods = 1) {
    if (gpus.length > 0 && requested * pods > gpus.length) {
      const each = pods > 1 ? ` in each of the ${pods} pods of workers.podsPerTrial` : '';
      throw new RunRefused(
        `spec.template: a worker requests ${requested} GPUs${each}, and this machine has ${gpus.length}.`,
      );
    }
    this.#pods = pods;
    this.#users = new Map(gpus.map((gpu) => [gpu, 0]));
    this.exclusive = requested > 0 && gpus.length > 0;
    const even = gpus.length / (workers * pods);
    this.#perPod = Math.min(gpus.length, requested || Math.max(1, Math.floor(even)));
    this.share = requested || Math.min(this.#perPod, even);
    this.capacity = this.exclusive ? Math.floor(gpus.length / (requested * pods)) : Infinity;
  }

  /** One worker's GPUs, by rank. Undefined while a worker that is stopping still uses them. */
  acquire(): string[][] | undefined {
    const free = [...this.#users.values()].filter((users) => users === 0).length;
    if (this.exclusive && free < this.#perPod * this.#pods) return undefined;
    return Array.from({ length: this.#pods }, () => {
      const chosen = [...this.#users].sort((a, b) => a[1] - b[1]).slice(0, this.#perPod);
      for (const [gpu, users] of chosen) this.#users.set(gpu, users + 1);
      return chosen.map(([gpu]) => gpu);
    });
  }

  release(gpus: string[]): void {
    for (const gpu of gpus) this.#users.set(gpu, (this.#users.get(gpu) ?? 1) - 1);
  }
}
