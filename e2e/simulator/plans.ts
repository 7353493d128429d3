import { type Spec, type SpecInput, specSchema } from '../../operator/api/spec.ts';
import { pick, type Random } from '../../operator/search/random-source.ts';

export const SCHEDULERS = {
  none: undefined,
  pbt: { pbt: { interval: 2, quantile: 0.5 } },
  'synchronous pbt': { pbt: { interval: 2, quantile: 0.5, synchronous: true } },
  pb2: { pb2: { interval: 2 } },
  replay: { replay: { experiment: 'earlier' } },
  asha: { asha: { reductionFactor: 2 } },
  'pausing asha': { asha: { reductionFactor: 2, mode: 'Pause' } },
  hyperband: { hyperband: { reductionFactor: 2 } },
  median: { median: { minTrials: 1 } },
} satisfies Record<string, SpecInput['scheduler']>;

export type SchedulerName = keyof typeof SCHEDULERS;

/** A small experiment, varied in all that the engine treats differently. */
export function drawSpec(scheduler: SchedulerName, random: Random): Spec {
  const workers = [{}, { reuse: 'Pod' }, { reuse: 'Process' }, { trialsPerPod: 2 }] as const;
  return specSchema.parse({
    trainable: { node: 'train.js' },
    objectives: [{ metric: 'score', mode: 'max', scope: pick(['last', 'last', 'best'] as const, random) }],
    parameters: [{ name: 'rate', float: { min: 0, max: 1 } }],
    search: { algorithm: 'random', seed: random.int(1000) },
    scheduler: SCHEDULERS[scheduler],
    budget: { trials: 1 + random.int(5), parallel: 1 + random.int(3), iterations: 4 + random.int(3), retries: 50 },
    checkpoints: { keep: 1 + random.int(2), every: pick([undefined, 1, 3], random), keepBest: random.int(4) > 0 },
    prepare: random.int(8) === 0 ? { command: ['true'] } : undefined,
    workers: pick(workers, random),
  } satisfies SpecInput);
}
