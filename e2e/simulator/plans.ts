import { exampleScheduler, SCHEDULER_KINDS, type SchedulerTraits, traitsOf } from '../../operator/api/scheduler.ts';
import { type Algorithm, type Spec, type SpecInput, specSchema } from '../../operator/api/spec.ts';
import { pick, type Random } from '../../operator/search/random-source.ts';
import { type Behaviour, isCommand } from './runner/trainable.ts';

type Scheduler = SpecInput['scheduler'];

/** Options that take other paths than a scheduler's example does. A new scheduler needs none. */
const VARIANTS: Record<string, Scheduler> = {
  'synchronous pbt': { pbt: { interval: 2, quantile: 0.5, synchronous: true } },
  'growing pbt': { pbt: { interval: 1, intervalGrowth: 1.5, rankBy: 'Improvement', quantile: 0.5 } },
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

/** The same clock, counted in three ways. */
const CLOCKS: SpecInput['progress'][] = [
  { metric: 'epoch' },
  { metric: 'epoch', zeroBased: true },
  { metric: 'step', every: 100 },
];

/** In epochs: all alike, several results in an iteration, results that miss decision points, and long jumps. */
const STRIDES = [[1], [0.5, 1], [0.5, 1, 1.5], [1, 2], [0.5, 1, 3, 5]];

function drawBehaviour(traits: SchedulerTraits, hasClock: boolean, iterations: number, random: Random): Behaviour {
  const oneIn = (count: number): boolean => random.int(count) === 0;
  const kind = pick(
    ['class', 'class', 'function', 'command', traits.needsCheckpoints ? 'command' : 'plain'] as const,
    random,
  );
  return {
    kind,
    endsEarly: oneIn(4),
    fails: oneIn(5),
    cannotSave: kind === 'class' && !traits.needsCheckpoints && oneIn(10),
    offersEvery: pick([1, 1, 1, 2, 3], random),
    epochs: pick([undefined, iterations, iterations, iterations - 1], random),
    childQuits: traits.population && oneIn(4),
    strides: hasClock || oneIn(6) ? pick(STRIDES, random) : undefined,
    omits: hasClock && oneIn(2) ? pick(['objective', 'clock', 'both'] as const, random) : undefined,
    // Longer than a halt's grace period.
    stepSeconds: oneIn(12) ? 41 : undefined,
  };
}

/** An experiment, varied in all that the engine treats differently. */
export function drawSpec(plan: string, random: Random): Spec {
  const oneIn = (count: number): boolean => random.int(count) === 0;
  const scheduler = specSchema.shape.scheduler.parse(pick(PLANS[plan] ?? [], random));
  const { population } = traitsOf(scheduler);
  const size = drawSize(population, random);
  const algorithm = pick(size.trials > 8 ? ALGORITHMS.filter((name) => name !== 'gp') : ALGORITHMS, random);
  const mode = pick(['max', 'max', 'min'] as const, random);
  const scope = pick(['last', 'last', 'best'] as const, random);
  const goal = oneIn(8) ? { max: 2.2, min: -0.5 }[mode] : undefined;
  const progress = oneIn(2) ? pick(CLOCKS, random) : undefined;
  const config = drawBehaviour(traitsOf(scheduler), progress !== undefined, size.iterations, random);
  const seconds = (least: number, more: number): string => `${(least + random.int(more)) * (config.stepSeconds ?? 1)}s`;
  const spec = specSchema.parse({
    trainable: isCommand(config) ? { command: ['train'] } : { node: 'train.js' },
    config: { ...config },
    progress,
    objectives: [
      { metric: 'score', mode, scope, goal, onGoal: goal !== undefined && !oneIn(3) ? 'Finish' : undefined },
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
      duration: oneIn(config.stepSeconds ? 2 : 12) ? seconds(3, 30) : undefined,
      trialDuration: oneIn(config.stepSeconds ? 2 : 12) ? seconds(2, 8) : undefined,
    },
    stop: oneIn(12) ? [{ metric: 'score', atLeast: 2 }] : [],
    checkpoints: {
      keep: 1 + random.int(2),
      every: pick([undefined, 1, 3], random),
      keepBest: !oneIn(4),
      atEnd: !oneIn(16),
    },
    prepare: oneIn(8) ? { command: ['true'] } : undefined,
    workers: pick([{}, { reuse: 'Pod' }, { reuse: 'Process' }, { trialsPerPod: 2 }] as const, random),
  } satisfies SpecInput);
  // From one whole trial to all of them.
  const iterations = size.iterations + random.int(1 + (size.trials - 1) * size.iterations);
  const gpuHours = (iterations * (config.stepSeconds ?? 1)) / 3600;
  const total =
    oneIn(traitsOf(scheduler).plans ? 2 : 8) && pick([{ totalIterations: iterations }, { gpuHours }], random);
  const mayConfirm = !population && !traitsOf(scheduler).replays;
  const confirm = mayConfirm && oneIn(6) ? { top: 1 + random.int(3), seeds: 1 + random.int(2) } : undefined;
  const mayHavePods = isCommand(config) && spec.workers.trialsPerPod === 1 && spec.workers.reuse !== 'Process';
  const workers = mayHavePods && oneIn(2) ? { ...spec.workers, podsPerTrial: 2 + random.int(2) } : spec.workers;
  return { ...spec, workers, confirm, budget: { ...spec.budget, ...total } };
}

/** A grid with a point or two more than the budget has trials, or fewer. */
function gridStep({ trials }: { trials: number }, random: Random): number {
  return 1 / Math.max(1, trials - 2 + random.int(4));
}
