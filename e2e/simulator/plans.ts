import { exampleScheduler, SCHEDULER_KINDS, traitsOf } from '../../operator/api/scheduler.ts';
import { type Algorithm, type Spec, type SpecInput, specSchema } from '../../operator/api/spec.ts';
import { pick, type Random } from '../../operator/search/random-source.ts';
import type { Behaviour } from './runner/trainable.ts';

type Scheduler = SpecInput['scheduler'];

/** Options that take other paths than a scheduler's example does. A new scheduler needs none. */
const VARIANTS: Record<string, Scheduler> = {
  'synchronous pbt': { pbt: { interval: 2, quantile: 0.5, synchronous: true } },
  'pausing asha': { asha: { reductionFactor: 2, mode: 'Pause' } },
};

/** These take turns with the example under the scheduler's own name. Most decide more often among few trials. */
const ALTERNATIVES: Record<string, Scheduler[]> = {
  pbt: [{ pbt: { interval: 2, quantile: 0.5 } }],
  pb2: [{ pb2: { interval: 2, quantile: 0.5, synchronous: true } }],
  asha: [{ asha: { reductionFactor: 2 } }],
  hyperband: [{ hyperband: { reductionFactor: 2 } }],
  median: [{ median: { minTrials: 1 } }],
};

/** By name, the values of `spec.scheduler` that a campaign draws from. */
export const PLANS: Record<string, Scheduler[]> = Object.fromEntries([
  ['none', [undefined]],
  ...SCHEDULER_KINDS.map((kind) => [kind, [exampleScheduler(kind), ...(ALTERNATIVES[kind] ?? [])]]),
  ...Object.entries(VARIANTS).map(([name, scheduler]) => [name, [scheduler]]),
]);

/** A Gaussian process costs as much as many whole schedules, so it is rare. */
const ALGORITHM_SHARES: Partial<Record<Algorithm, number>> = { random: 24, grid: 5, tpe: 5, cmaes: 5, gp: 1 };
const ALGORITHMS = Object.entries(ALGORITHM_SHARES).flatMap(([name, share]) =>
  Array<Algorithm>(share).fill(name as Algorithm),
);

/** Most experiments are small, since faults then meet more often. A few pass the bounds on a status's lists. */
function drawSize(population: boolean, random: Random): { trials: number; parallel: number; iterations: number } {
  const lot = random.int(100);
  const small = { trials: 1 + random.int(5), parallel: 1 + random.int(3), iterations: 4 + random.int(3) };
  if (lot < 1) return { ...small, trials: population ? 16 : 40 + random.int(60), parallel: 2 + random.int(10) };
  if (lot < 2) return { ...small, trials: 2 + random.int(2), iterations: 34 + random.int(40) };
  if (lot < 8) return { trials: 6 + random.int(population ? 3 : 10), parallel: 2 + random.int(4), iterations: 9 };
  return small;
}

/** An experiment, varied in all that the engine treats differently. */
export function drawSpec(plan: string, random: Random): Spec {
  const oneIn = (count: number): boolean => random.int(count) === 0;
  const scheduler = specSchema.shape.scheduler.parse(pick(PLANS[plan] ?? [], random));
  const { population, needsCheckpoints } = traitsOf(scheduler);
  const size = drawSize(population, random);
  const algorithm = pick(size.trials > 8 ? ALGORITHMS.filter((name) => name !== 'gp') : ALGORITHMS, random);
  const mode = pick(['max', 'max', 'min'] as const, random);
  const scope = pick(['last', 'last', 'best'] as const, random);
  const goal = oneIn(12) ? { max: 2.2, min: -0.5 }[mode] : undefined;
  const config = { endsEarly: oneIn(4), fails: oneIn(5), cannotSave: !needsCheckpoints && oneIn(10) };
  return specSchema.parse({
    trainable: { node: 'train.js' },
    config: config satisfies Behaviour,
    objectives: [
      { metric: 'score', mode, scope, goal },
      ...(oneIn(8) ? [{ metric: 'cost', mode: 'min' as const }] : []),
    ],
    parameters: [
      { name: 'rate', float: { min: 0, max: 1, step: algorithm === 'grid' ? gridStep(size, random) : undefined } },
    ],
    search: { algorithm, seed: random.int(1000) },
    scheduler,
    budget: {
      ...size,
      retries: config.fails || oneIn(5) ? random.int(3) : 50,
      maxFailedTrials: oneIn(8) ? random.int(3) : undefined,
      duration: oneIn(12) ? `${3 + random.int(30)}s` : undefined,
      trialDuration: oneIn(12) ? `${2 + random.int(8)}s` : undefined,
    },
    stop: oneIn(12) ? [{ metric: 'score', atLeast: 2 }] : [],
    checkpoints: { keep: 1 + random.int(2), every: pick([undefined, 1, 3], random), keepBest: !oneIn(4) },
    prepare: oneIn(8) ? { command: ['true'] } : undefined,
    workers: pick([{}, { reuse: 'Pod' }, { reuse: 'Process' }, { trialsPerPod: 2 }] as const, random),
  } satisfies SpecInput);
}

/** A grid with a point or two more than the budget has trials, or fewer. */
function gridStep({ trials }: { trials: number }, random: Random): number {
  return 1 / Math.max(1, trials - 2 + random.int(4));
}
