import type { Spec } from '../../api/spec.ts';
import type { Input } from '../../engine/contract.ts';
import type { ExperimentContext } from '../context.ts';
import { wait } from '../kube/backoff.ts';
import type { NodeSizes } from './capacity.ts';
import { preflight } from './preflight.ts';

const RECHECK_MS = 5000;

/** Runs one experiment's preflight, and repeats it while the answer may change. */
export class Preflights {
  /** The GPUs that one pod gets through resource claims. */
  claimedGpus = 0;
  readonly #context: ExperimentContext;
  readonly #nodes: NodeSizes;
  #specToRecheck?: Spec;

  constructor(context: ExperimentContext, nodes: NodeSizes) {
    this.#context = context;
    this.#nodes = nodes;
  }

  async run(spec: Spec): Promise<Input[]> {
    const { inputs, recheck, claimedGpus } = await preflight(this.#context, this.#nodes, spec);
    this.claimedGpus = claimedGpus;
    if (recheck) this.#specToRecheck = spec;
    else if (this.#specToRecheck === spec) this.#specToRecheck = undefined;
    return inputs;
  }

  /** A group that found no room may mean that a quota or the nodes have changed since the last check. */
  onInput(input: Input, spec: Spec): void {
    if (input.type === 'workerEnded' && input.cause.reason === 'GroupIncomplete') this.#specToRecheck = spec;
  }

  /** Runs until the experiment's driver ends. `latest.spec` is the valid spec at each moment. */
  async repeat(latest: { readonly spec: Spec }, onChecked: (inputs: Input[]) => void): Promise<void> {
    const { signal } = this.#context;
    while (!signal.aborted) {
      await wait(RECHECK_MS, signal);
      const { spec } = latest;
      const inputs = spec === this.#specToRecheck ? await this.run(spec).catch(() => undefined) : undefined;
      if (inputs && spec === latest.spec) onChecked(inputs);
    }
  }
}
