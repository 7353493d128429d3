import { z } from 'zod';
import { LIMITS } from './limits.ts';
import { parameterName } from './parameter.ts';

const iterations = z.int().min(1).max(1e9);

const population = {
  interval: iterations,
  burnIn: z.int().min(0).max(1e9).default(0),
  quantile: z.number().min(0).max(0.5).default(0.25),
  synchronous: z.boolean().default(false),
  mutate: z.array(parameterName).max(LIMITS.parameters).optional(),
};

export const schedulerSchema = z.strictObject({
  pbt: z
    .strictObject({
      ...population,
      resample: z.number().min(0).max(1).default(0.25),
      factors: z.array(z.number().positive()).min(1).max(16).default([0.8, 1.2]),
    })
    .optional(),
  pb2: z.strictObject(population).optional(),
  replay: z
    .strictObject({ experiment: z.string().min(1).max(63), trial: z.string().min(1).max(63).optional() })
    .optional(),
  asha: z
    .strictObject({
      minIterations: iterations.default(1),
      reductionFactor: z.int().min(2).max(100).default(4),
      mode: z.enum(['Stop', 'Pause']).default('Stop'),
    })
    .optional(),
  hyperband: z
    .strictObject({ minIterations: iterations.default(1), reductionFactor: z.int().min(2).max(100).default(3) })
    .optional(),
  median: z
    .strictObject({ minIterations: iterations.default(1), minTrials: z.int().min(1).max(LIMITS.trials).default(3) })
    .optional(),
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
