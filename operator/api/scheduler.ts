import * as z from 'zod';
import { LIMITS } from './limits.ts';
import { objectName } from './object-name.ts';
import { parameterName } from './parameter.ts';

const iterations = z.int().min(1).max(1e9);
const minIterations = iterations.default(1).describe('No trial is judged before this iteration.');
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

export const schedulerSchema = z.strictObject({
  pbt: pbt
    .optional()
    .describe(
      'Population based training: poor members go on from the checkpoints of good ones, with changed parameters.',
    ),
  pb2: z
    .strictObject(population)
    .optional()
    .describe('Population based bandits: as `pbt`, but a Gaussian process picks the new parameters.'),
  replay: replay.optional().describe('Trains one model from the start, on the schedule that a population found.'),
  asha: asha.optional().describe('Asynchronous successive halving. It needs `budget.iterations`.'),
  hyperband: z
    .strictObject({ minIterations, reductionFactor: reductionFactor.default(3) })
    .optional()
    .describe('Brackets of synchronous successive halving. It needs `budget.iterations`.'),
  median: median.optional().describe('Stops a trial that is worse than the median of the others.'),
});
export type SchedulerSpec = z.output<typeof schedulerSchema>;
export type SchedulerKind = keyof SchedulerSpec;

export function schedulerKind(scheduler: SchedulerSpec | undefined): SchedulerKind | undefined {
  return (Object.keys(schedulerSchema.shape) as SchedulerKind[]).find((kind) => scheduler?.[kind] !== undefined);
}

/** Whether the scheduler trains a fixed population, whose members copy each other. */
export function hasPopulation(scheduler: SchedulerSpec | undefined): boolean {
  return scheduler?.pbt !== undefined || scheduler?.pb2 !== undefined;
}

export function needsCheckpoints(scheduler: SchedulerSpec | undefined): boolean {
  const kind = schedulerKind(scheduler);
  return hasPopulation(scheduler) || kind === 'replay' || kind === 'hyperband' || scheduler?.asha?.mode === 'Pause';
}
