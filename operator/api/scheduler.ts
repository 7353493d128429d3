import * as z from 'zod';
import { LIMITS } from './limits.ts';
import { objectName } from './object-name.ts';
import { parameterName } from './parameter.ts';

const iterations = z.int().min(1).max(1e9);
const minIterations = iterations.default(1).describe('No trial is stopped or paused before this iteration.');
const reductionFactor = z.int().min(2).max(100).describe('One trial in this many passes each rung.');

const population = {
  interval: iterations.describe('The iterations between two comparisons.'),
  burnIn: z.int().min(0).max(1e9).default(0).describe('No member is replaced before this iteration.'),
  quantile: z
    .number()
    .min(0)
    .max(0.5)
    .default(0.25)
    .describe('This share of the population, the worst, copies from the same share of the best.'),
  synchronous: z.boolean().default(false).describe('Wait for every member at each comparison.'),
  mutate: z
    .array(parameterName)
    .max(LIMITS.parameters)
    .optional()
    .describe('The parameters to change at an exploit, by default the `float` ones. The rest come from the donor.'),
};

const pbt = z.strictObject({
  ...population,
  intervalGrowth: z
    .number()
    .min(1.05)
    .max(10)
    .optional()
    .describe('Each interval is this many times as long as the one before. Unset, all are equal.'),
  rankBy: z
    .enum(['Value', 'Improvement'])
    .optional()
    .describe("`Improvement` adds a member's gain since the last comparison to its value. The default is `Value`."),
  resample: z
    .number()
    .min(0)
    .max(1)
    .default(0.25)
    .describe('The chance that a parameter is drawn anew, not perturbed.'),
  factors: z
    .array(z.number().positive())
    .min(1)
    .max(16)
    .default([0.8, 1.2])
    .describe('A perturbed number is multiplied by one of these.'),
});

const replay = z.strictObject({
  experiment: objectName(63).describe('The Experiment that found the schedule.'),
  trial: objectName(63).optional().describe("The Trial whose schedule to follow, by default that experiment's best."),
});

const asha = z.strictObject({
  minIterations,
  reductionFactor: reductionFactor.default(4),
  mode: z
    .enum(['Stop', 'Pause'])
    .default('Stop')
    .describe('What happens to a trial that does not pass a rung. A paused one may be promoted later.'),
});

const median = z.strictObject({
  minIterations,
  minTrials: z.int().min(1).max(LIMITS.trials).default(3).describe('The fewest trials to take a median of.'),
});

const hyperband = z.strictObject({ minIterations, reductionFactor: reductionFactor.default(3) });

const auto = z.strictObject({
  minIterations: iterations
    .optional()
    .describe(
      'No trial is stopped or paused before this iteration. The default is a 20th of `budget.iterations`, rounded up.',
    ),
});

/** What the rest of Tunelet may know of a scheduler. Nothing outside this file asks which scheduler it has. */
export interface SchedulerTraits {
  /** It compares trials by the first objective. */
  ranksTrials: boolean;
  /** `budget.trials` members all start at once and copy each other, and one that diverges waits for a donor. */
  population: boolean;
  /** It pauses or replaces trials, so the trainable has to save. */
  needsCheckpoints: boolean;
  /** `budget.iterations` is its last rung. */
  needsIterations: boolean;
  /** The search decides for it, and also when a new trial starts. */
  plans: boolean;
  /** How many trials run at once when `budget.parallel` is unset. */
  defaultParallel: 'one' | 'all';
  /** Which waiting trial gets a free slot. The oldest goes first so that a promotion beats a new trial. */
  queueOrder: 'oldest' | 'fewestIterations';
  /** The earliest iteration at which it acts, and the field that sets it, if one alone does. */
  firstDecision?: { iteration: number; field?: string };
  /** The least `budget.iterations` with which it acts at all, when one more than that iteration is not enough. */
  leastIterations?: number;
  /** The parameters that an exploit changes, when they are not the default. */
  mutate?: string[];
  /** It runs one trial on the schedule that this experiment found, in place of a search. */
  replays?: { experiment: string; trial?: string };
}

const NO_SCHEDULER: SchedulerTraits = {
  ranksTrials: false,
  population: false,
  needsCheckpoints: false,
  needsIterations: false,
  plans: false,
  defaultParallel: 'one',
  queueOrder: 'oldest',
};

function populationTraits(options: { interval: number; burnIn?: number; mutate?: string[] }): Partial<SchedulerTraits> {
  return {
    ranksTrials: true,
    population: true,
    needsCheckpoints: true,
    defaultParallel: 'all',
    queueOrder: 'fewestIterations',
    firstDecision: { iteration: Math.max(options.interval, options.burnIn ?? 0) },
    mutate: options.mutate,
  };
}

function earlyStoppingTraits(options: { minIterations: number }): Partial<SchedulerTraits> {
  return { ranksTrials: true, firstDecision: { iteration: options.minIterations, field: 'minIterations' } };
}

interface Declaration<Fields extends z.ZodType> {
  fields: z.ZodOptional<Fields>;
  traits(options: z.output<Fields>): Partial<SchedulerTraits>;
  /** The least that a user has to write. The CRD's rules and the shared test suite start from it. */
  example: z.input<Fields>;
}

function declare<Fields extends z.ZodType>(
  description: string,
  fields: Fields,
  example: z.input<Fields>,
  traits: Declaration<Fields>['traits'],
): Declaration<Fields> {
  return { fields: fields.optional().describe(description), example, traits };
}

const DECLARATIONS = {
  auto: declare(
    'Predicts where each curve will end, and decides what to start, continue, pause and stop.',
    auto,
    {},
    ({ minIterations = 1 }) => ({ ...earlyStoppingTraits({ minIterations }), plans: true }),
  ),
  pbt: declare(
    'Population based training: poor members continue from the checkpoints of good ones, with changed parameters.',
    pbt,
    { interval: 2 },
    populationTraits,
  ),
  pb2: declare(
    'Population based bandits: as `pbt`, but a Gaussian process picks the new parameters.',
    z.strictObject(population),
    { interval: 2 },
    populationTraits,
  ),
  replay: declare(
    'Trains one model from the start, on the schedule that a population found.',
    replay,
    { experiment: 'earlier' },
    (options) => ({ needsCheckpoints: true, replays: options }),
  ),
  asha: declare('Asynchronous successive halving. It needs `budget.iterations`.', asha, {}, (options) => ({
    ...earlyStoppingTraits(options),
    needsIterations: true,
    needsCheckpoints: options.mode === 'Pause',
  })),
  hyperband: declare(
    'Brackets of synchronous successive halving. It needs `budget.iterations`.',
    hyperband,
    {},
    (options) => ({
      ...earlyStoppingTraits(options),
      needsIterations: true,
      needsCheckpoints: true,
      leastIterations: options.minIterations * options.reductionFactor,
    }),
  ),
  median: declare('Stops a trial that is worse than the median of the others.', median, {}, earlyStoppingTraits),
};

export type SchedulerKind = keyof typeof DECLARATIONS;
export const SCHEDULER_KINDS = Object.keys(DECLARATIONS) as SchedulerKind[];

export const schedulerSchema = z.strictObject(
  Object.fromEntries(SCHEDULER_KINDS.map((kind) => [kind, DECLARATIONS[kind].fields])) as {
    [Kind in SchedulerKind]: (typeof DECLARATIONS)[Kind]['fields'];
  },
);
export type SchedulerSpec = z.output<typeof schedulerSchema>;

export function schedulerKind(scheduler: SchedulerSpec | undefined): SchedulerKind | undefined {
  return SCHEDULER_KINDS.find((kind) => scheduler?.[kind] !== undefined);
}

export function traitsOf(scheduler: SchedulerSpec | undefined): SchedulerTraits {
  const kind = schedulerKind(scheduler);
  if (!kind) return NO_SCHEDULER;
  const declaration: Declaration<z.ZodType> = DECLARATIONS[kind];
  return { ...NO_SCHEDULER, ...declaration.traits(scheduler?.[kind]) };
}

/** A `spec.scheduler` of that kind, with its defaults filled in. */
export function exampleScheduler(kind: SchedulerKind): SchedulerSpec {
  return schedulerSchema.parse({ [kind]: DECLARATIONS[kind].example });
}
