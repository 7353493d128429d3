import { z } from 'zod';
import { duration } from './duration.ts';
import { LIMITS } from './limits.ts';
import { json, parameterSchema, parameterValues } from './parameter.ts';
import { schedulerSchema } from './scheduler.ts';

const text = z.string().min(1).max(4096);
const metric = z.string().min(1).max(256);
const argumentList = z.array(z.string()).min(1).max(1024);
const count = z.int().min(1).max(LIMITS.trials);

export const ALGORITHMS = ['random', 'grid', 'sobol', 'tpe', 'gp', 'cmaes'] as const;
export type Algorithm = (typeof ALGORITHMS)[number];

const trainable = z.strictObject({
  node: text.optional(),
  python: text.optional(),
  command: argumentList.optional(),
  interpreter: argumentList.optional(),
  reconfigure: z.enum(['BeforeLoad', 'AfterLoad']).default('BeforeLoad'),
});

const objective = z.strictObject({
  metric,
  mode: z.enum(['min', 'max']),
  scope: z.enum(['last', 'best']).default('last'),
  goal: z.number().optional(),
});
export type Objective = z.output<typeof objective>;

const search = z.strictObject({
  algorithm: z.enum(['auto', ...ALGORITHMS]).default('auto'),
  seed: z.int().min(0).optional(),
  initial: z.array(parameterValues).max(1024).optional(),
  warmStart: z.array(z.string().min(1).max(63)).max(16).optional(),
});

const budget = z.strictObject({
  trials: count.optional(),
  parallel: count.optional(),
  iterations: z.int().min(1).max(1e9).optional(),
  duration: duration.optional(),
  trialDuration: duration.optional(),
  retries: z.int().min(0).max(1000).default(2),
  maxFailedTrials: z.int().min(0).max(LIMITS.trials).optional(),
});

const stopRule = z.strictObject({
  metric,
  atLeast: z.number().optional(),
  atMost: z.number().optional(),
  plateau: z.strictObject({ window: z.int().min(2).max(1000), tolerance: z.number().min(0) }).optional(),
});

const checkpoints = z.strictObject({
  every: z.int().min(1).max(1e9).optional(),
  period: duration.default('10m'),
  keep: z.int().min(0).max(32).default(2),
  keepBest: z.boolean().default(true),
  atEnd: z.boolean().default(true),
  from: text.optional(),
});

const storage = z.strictObject({
  claimName: z.string().min(1).max(253),
  subPath: z.string().min(1).max(1024).optional(),
  onDelete: z.enum(['Retain', 'Delete']).default('Retain'),
});

const metrics = z.strictObject({
  patterns: z.array(text).max(32).optional(),
  file: text.optional(),
  scrape: z.strictObject({ port: z.int().min(1).max(65_535), path: text.default('/metrics') }).optional(),
  prometheus: z
    .array(z.strictObject({ name: metric, query: text }))
    .max(16)
    .optional(),
});

const workers = z.strictObject({
  reuse: z.enum(['Never', 'Pod', 'Process']).optional(),
  trialsPerPod: z.int().min(1).max(64).default(1),
  autoscaler: z.boolean().default(false),
});

const labels = z.record(z.string(), z.string());

/** The pod spec stays opaque: typed clients drop the fields that they do not know. */
const template = z.strictObject({
  metadata: z.strictObject({ labels: labels.optional(), annotations: labels.optional() }).optional(),
  spec: z.record(z.string(), json),
});

export const specSchema = z.strictObject({
  trainable,
  code: z.strictObject({ configMap: z.string().min(1).max(253) }).optional(),
  objectives: z.array(objective).max(LIMITS.objectives).default([]),
  config: z.record(z.string(), json).optional(),
  configText: z.string().max(LIMITS.specBytes).optional(),
  parameters: z.array(parameterSchema).max(LIMITS.parameters).default([]),
  search: search.prefault({}),
  scheduler: schedulerSchema.optional(),
  budget: budget.prefault({}),
  stop: z.array(stopRule).max(32).default([]),
  checkpoints: checkpoints.prefault({}),
  storage: storage.optional(),
  prepare: z.strictObject({ command: argumentList }).optional(),
  metrics: metrics.optional(),
  workers: workers.prefault({}),
  template: template.optional(),
  suspend: z.boolean().default(false),
});

/** A spec with its defaults filled in. */
export type Spec = z.output<typeof specSchema>;
/** A spec as a user writes it. */
export type SpecInput = z.input<typeof specSchema>;
export type Reuse = NonNullable<Spec['workers']['reuse']>;

export function reuseOf(spec: Spec): Reuse {
  return spec.workers.reuse ?? (spec.workers.trialsPerPod > 1 ? 'Pod' : 'Never');
}
