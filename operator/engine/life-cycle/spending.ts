import type { ExperimentStatus } from '../../api/experiment.ts';
import { podShareOf } from '../../api/spec.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Cost } from '../../search/forecast/contract.ts';
import type { Config } from '../config.ts';
import type { TrialIndex } from '../trials/table.ts';

type Used = NonNullable<ExperimentStatus['used']>;

const NOTHING: Used = { iterations: 0, slotSeconds: 0, gpuHours: 0 };

/** Its own, without those of its donors. An exploit that the status no longer lists counts as an even exchange. */
function iterationsOf(trial: TrialView | undefined): number {
  const { iteration = 0, exploits = [] } = trial?.status ?? {};
  return exploits.reduce((sum, exploit) => sum + exploit.iteration - exploit.donorIteration, iteration);
}

/** What the trials have used of `budget.totalIterations` and `budget.gpuHours`. */
export class Spending implements TrialIndex {
  readonly #config: Config;
  readonly #spent: Cost = { iterations: 0, seconds: 0 };
  /** The time up to here has been counted, with the GPUs that a slot had then. */
  #counted: Used;
  #gpusPerWorker: number;
  #loaded = 0;

  constructor(config: Config, stored: Used = NOTHING, gpusPerWorker = 0) {
    this.#config = config;
    this.#counted = stored;
    this.#gpusPerWorker = gpusPerWorker;
  }

  get isLimited(): boolean {
    const { totalIterations, gpuHours } = this.#config.spec.budget;
    return (totalIterations ?? gpuHours) !== undefined;
  }

  get spent(): Cost {
    return { ...this.#spent };
  }

  get used(): Used {
    const { iterations, seconds } = this.#spent;
    const { slotSeconds, gpuHours } = this.#counted;
    return {
      iterations,
      slotSeconds: seconds,
      gpuHours: gpuHours + ((seconds - slotSeconds) * this.#gpusPerSlot) / 3600,
    };
  }

  /** Infinite where there is no limit, and negative once one is passed. */
  get left(): Cost {
    const { totalIterations = Infinity, gpuHours = Infinity } = this.#config.spec.budget;
    const { used } = this;
    return {
      iterations: totalIterations - used.iterations,
      seconds: (3600 * (gpuHours - used.gpuHours)) / this.#gpusPerSlot,
    };
  }

  get text(): string {
    const { totalIterations, gpuHours } = this.#config.spec.budget;
    const { used } = this;
    const parts = [
      ...(totalIterations ? [`${used.iterations} of its ${totalIterations} iterations`] : []),
      ...(gpuHours ? [`${Number(used.gpuHours.toPrecision(3))} of its ${gpuHours} GPU hours`] : []),
    ];
    return `The experiment has used ${parts.join(' and ')}.`;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (!after) return;
    if (!before) this.#loaded++;
    this.#spent.iterations += iterationsOf(after) - iterationsOf(before);
    this.#spent.seconds += (after.status.seconds ?? 0) - (before?.status.seconds ?? 0);
  }

  /** Call this once the trials are loaded. Only the stored status knows what deleted ones have used. */
  onStart(created: number): void {
    if (this.#loaded >= created) return;
    this.#spent.iterations = Math.max(this.#spent.iterations, this.#counted.iterations);
    this.#spent.seconds = Math.max(this.#spent.seconds, this.#counted.slotSeconds);
  }

  setGpus(perWorker: number): void {
    this.#counted = this.used;
    this.#gpusPerWorker = perWorker;
  }

  /** Under `budget.gpuHours` a pod with no GPU counts as one, so that the budget ends there too. */
  get #gpusPerSlot(): number {
    const { spec } = this.#config;
    return (this.#gpusPerWorker || Number(spec.budget.gpuHours !== undefined)) * podShareOf(spec);
  }
}
