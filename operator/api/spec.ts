import * as z from 'zod';
import { duration } from './duration.ts';
import { LIMITS } from './limits.ts';
import { objectName } from './object-name.ts';
import { json, parameterSchema, parameterValues } from './parameter.ts';
import { schedulerSchema, traitsOf } from './scheduler.ts';

const text = z.string().min(1).max(4096);
const metric = z.string().min(1).max(256);
const argumentList = z.array(z.string()).min(1).max(1024);
const count = z.int().min(1).max(LIMITS.trials);
const iterations = z.int().min(1).max(1e9);

export const ALGORITHMS = ['random', 'grid', 'sobol', 'tpe', 'gp', 'cmaes'] as const;
export type Algorithm = (typeof ALGORITHMS)[number];

const trainable = z.strictObject({
  node: text.optional().describe('A JavaScript or TypeScript class or function: `file` or `file#Export`.'),
  python: text.optional().describe('A Python class or function: `module:name` or `file.py:name`.'),
  command: argumentList.optional().describe('Any program, as an argument list with placeholders such as `{{lr}}`.'),
  interpreter: argumentList
    .optional()
    .describe('The argument list that runs a class or function, by default `node` or `python3`. Wrappers go here.'),
  framework: z
    .enum(['lightning', 'transformers', 'wandb'])
    .optional()
    .describe("For a command: Tunelet adds its callback to the unchanged script, and reads that library's metrics."),
  style: z
    .enum(['optuna'])
    .optional()
    .describe('`optuna`: the Python function takes an Optuna `trial`, and its `suggest_*` calls define the space.'),
  reconfigure: z
    .enum(['BeforeLoad', 'AfterLoad'])
    .default('BeforeLoad')
    .describe("`AfterLoad` sets up with the donor's config, loads its checkpoint, then resets to the new config."),
});

const objective = z.strictObject({
  metric: metric.describe('The name of a metric that the trainable reports. Nested names are joined with `/`.'),
  mode: z.enum(['min', 'max']).describe('Whether lower or higher is better.'),
  scope: z.enum(['last', 'best']).default('last').describe('Whether a trial scores its last value or its best.'),
  goal: z.number().optional().describe('The experiment finishes when the first objective reaches this.'),
  onGoal: z
    .enum(['Stop', 'Finish'])
    .optional()
    .describe('What the trial that reached `goal` does: `Stop` there (the default), or `Finish` its training.'),
});
export type Objective = z.output<typeof objective>;

const progress = z.strictObject({
  metric: metric.describe('A metric that grows with training, such as `epoch` or `step`.'),
  every: z.number().positive().default(1).describe('How much of that metric is one iteration.'),
  zeroBased: z.boolean().default(false).describe('True if the first iteration is reported as 0.'),
});

const search = z.strictObject({
  algorithm: z
    .enum(['auto', ...ALGORITHMS])
    .default('auto')
    .describe('`auto` picks one to suit the space and the budget, and the status shows which.'),
  seed: z
    .int()
    .min(0)
    .optional()
    .describe('Makes the search repeatable. If it is unset, a random one is picked and stored in the status.'),
  initial: z
    .array(parameterValues)
    .max(1024)
    .optional()
    .describe(
      'Points to try first, as maps from parameter name to value. The search fills in what they leave out. More may be added at the end.',
    ),
  warmStart: z.array(objectName(63)).max(16).optional().describe('Earlier experiments whose trials to learn from.'),
});

const budget = z.strictObject({
  trials: count
    .optional()
    .describe(
      "The number of trials in all, or the population. A grid's default is its size; other searches need this, `totalIterations`, `gpuHours` or `duration`.",
    ),
  parallel: count.optional().describe('The most trials that run at once: by default 1, or the whole population.'),
  iterations: iterations.optional().describe('A trial succeeds after this many iterations.'),
  totalIterations: z
    .int()
    .min(1)
    .optional()
    .describe('The iterations of all trials together. The last of them finish the best trials.'),
  gpuHours: z
    .number()
    .positive()
    .optional()
    .describe("The time of all trials together, times each one's GPUs. The last of it finishes the best trials."),
  duration: duration
    .optional()
    .describe('The time for the experiment, such as `1h30m`. Suspension and the wait for a first pod do not count.'),
  trialDuration: duration.optional().describe('The time for each trial, over all its attempts.'),
  stepTimeout: duration
    .optional()
    .describe('The longest that a start-up, step, save, load, `prepare` or export may take before it is tried again.'),
  retries: z
    .int()
    .min(0)
    .max(1000)
    .default(2)
    .describe('How often a crashed trial starts again with no new checkpoint in between. Disruptions use none.'),
  maxFailedTrials: z
    .int()
    .min(0)
    .max(LIMITS.trials)
    .optional()
    .describe('The failed trials to tolerate. Unset, 5 in a row fail an experiment that has no results.'),
});

const confirm = z.strictObject({
  top: z.int().min(1).max(31).describe('How many configurations train again. So do the defaults, if there are any.'),
  seeds: z.int().min(1).max(100).describe('The new trials of each, beyond `budget.trials`.'),
});

const plateau = z.strictObject({
  window: z.int().min(2).max(1000).describe('The number of latest results to look at.'),
  tolerance: z.number().min(0).describe('The most that the highest may exceed the lowest.'),
});

const stopRule = z.strictObject({
  metric: metric.describe('The name of any metric.'),
  atLeast: z.number().optional().describe('Met when the metric is this or more.'),
  atMost: z.number().optional().describe('Met when the metric is this or less.'),
  plateau: plateau.optional().describe('Met when the metric has stopped changing.'),
});

const checkpoints = z.strictObject({
  every: iterations.optional().describe('Save at each multiple of this many iterations.'),
  period: duration.default('10m').describe('Save when this much time has passed since the last checkpoint.'),
  keep: z.int().min(0).max(32).default(2).describe('The latest checkpoints to keep for each trial; 0 keeps all.'),
  keepBest: z.boolean().default(true).describe("Also keep each trial's best checkpoint."),
  atEnd: z.boolean().default(true).describe('Save when a trial ends.'),
  from: text.optional().describe('A checkpoint that every trial starts from: its path, as a status gives it.'),
});

const storage = z.strictObject({
  claimName: objectName(253).describe('A PersistentVolumeClaim. Across nodes it must be ReadWriteMany.'),
  subPath: z
    .string()
    .min(1)
    .max(1024)
    .optional()
    .describe('The folder of the volume to use: a relative path, without `..`.'),
  onDelete: z
    .enum(['Retain', 'Delete'])
    .default('Retain')
    .describe("What happens to the experiment's folder when the Experiment is deleted."),
});

const scrape = z.strictObject({
  port: z.int().min(1).max(65_535).describe('The port that the trainable listens on.'),
  path: text.default('/metrics').describe('The path of the endpoint.'),
});

const query = z.strictObject({
  name: metric.describe('The name of the metric that gets the result.'),
  query: text.describe(
    'PromQL. It may contain `{{trial.name}}`, `{{trial.seconds}}`, `{{pod.name}}`, `{{experiment.name}}` and `{{experiment.namespace}}`.',
  ),
});

const metrics = z.strictObject({
  patterns: z
    .array(text)
    .max(32)
    .optional()
    .describe('For a command: JavaScript regular expressions with the groups `name` and `value`, tried on each line.'),
  file: text
    .optional()
    .describe(
      'For a command: a file or glob of lines or CSV, read as it grows. It may contain placeholders; a relative path starts at the log folder.',
    ),
  tensorboard: (json as z.ZodType<boolean | string, boolean | string>)
    .optional()
    .describe(
      'For a command: `true` reads the TensorBoard event files in the log folder. A string names another folder.',
    ),
  scrape: scrape.optional().describe("The trainable's own Prometheus endpoint."),
  prometheus: z.array(query).max(16).optional().describe('Queries to the Prometheus that the administrator has set.'),
});

const quantities = z.record(z.string(), json as z.ZodType<string | number, string | number>);

const sidecar = z.strictObject({
  resources: z
    .strictObject({
      requests: quantities.optional().describe('Amounts of `cpu`, `memory` and `ephemeral-storage`.'),
      limits: quantities.optional().describe('Amounts of the same.'),
    })
    .optional()
    .describe("Each amount replaces that of the chart's `sidecar.resources`, in helper pods too."),
});

const workers = z.strictObject({
  reuse: z
    .enum(['Never', 'Pod', 'Process'])
    .optional()
    .describe(
      'What is kept between trials and at an exploit. The default is `Never`, or `Pod` when trials share a pod.',
    ),
  trialsPerPod: z.int().min(1).max(64).default(1).describe('The trials that share one pod and its resources.'),
  podsPerTrial: z
    .int()
    .min(1)
    .max(LIMITS.podsPerTrial)
    .optional()
    .describe(
      "The pods that one trial of a command spans, each with the template's resources: by default 1. Immutable.",
    ),
  autoscaler: z
    .boolean()
    .default(false)
    .describe('Create a pod that is larger than every node, also where the cluster shows no sign of an autoscaler.'),
  sidecar: sidecar.optional().describe('The container that Tunelet adds to each pod.'),
});

const labels = z.record(z.string(), z.string());

const podMetadata = z.strictObject({
  labels: labels.optional().describe('Labels for each pod.'),
  annotations: labels.optional().describe('Annotations for each pod.'),
});

/** The pod spec stays opaque: typed clients drop the fields that they do not know. */
const template = z.strictObject({
  metadata: podMetadata.optional().describe('Metadata for each pod.'),
  spec: z
    .record(z.string(), json)
    .describe(
      'A pod spec. Its container `trainable`, or its only one, runs the trial and takes no `command` or `args`.',
    ),
});

export const specSchema = z.strictObject({
  trainable: trainable.describe(
    "What a trial runs. Relative paths start at the file's folder locally, and in a pod at `code` or else the working directory.",
  ),
  code: z
    .strictObject({ configMap: objectName(253).describe('The ConfigMap that contains the snapshot.') })
    .optional()
    .describe(
      'Source files to unpack in each pod, so that an edit needs no new image. `tunelet submit --code` sets it.',
    ),
  objectives: z
    .array(objective)
    .max(LIMITS.objectives)
    .default([])
    .describe('What to optimise. The first drives the scheduler and `status.best`. A plain sweep needs none.'),
  progress: progress
    .optional()
    .describe('The clock that budgets, schedulers and curves use. Without it, each result is one iteration.'),
  config: z.record(z.string(), json).optional().describe('Fixed values. Parameters are merged over them.'),
  configText: z
    .string()
    .max(LIMITS.specBytes)
    .optional()
    .describe('Fixed values as YAML text, in which `1.0`, nulls and infinities keep their types.'),
  parameters: z.array(parameterSchema).max(LIMITS.parameters).default([]).describe('The search space.'),
  search: search.prefault({}).describe('How the parameters of new trials are picked.'),
  scheduler: schedulerSchema
    .optional()
    .describe('Stops, pauses or replaces trials by their results. Without one, each trial runs to its end.'),
  budget: budget.prefault({}).describe('How much to run. Raising it resumes a finished experiment.'),
  confirm: confirm
    .optional()
    .describe('After the search, the best configurations train again on new seeds, and the best mean wins.'),
  stop: z
    .array(stopRule)
    .max(32)
    .default([])
    .describe('A trial succeeds when it meets any of these rules, or when its result has a truthy `done`.'),
  checkpoints: checkpoints
    .prefault({})
    .describe('When to save, and what to keep. A scheduler or a disruption also takes one when it needs it.'),
  storage: storage
    .optional()
    .describe('The volume for checkpoints, results and logs. A local run uses its own folder.'),
  prepare: z
    .strictObject({
      command: argumentList.describe('An argument list, in which `{{shared.dir}}` is the folder to fill.'),
    })
    .optional()
    .describe('Runs once before any trial, and fills a folder that all trials read.'),
  metrics: metrics.optional().describe('Further sources of metrics.'),
  workers: workers
    .prefault({})
    .describe('How trials are placed on pods. A change applies to pods that are created afterwards.'),
  template: template
    .optional()
    .describe('The pod template, required on a cluster. A local run takes only its literal `env` and its GPU count.'),
  suspend: z.boolean().default(false).describe('True checkpoints every trial and frees all pods; false resumes.'),
  retryFailed: z
    .int()
    .min(0)
    .max(2 ** 31 - 1)
    .optional()
    .describe('A counter. Raising it runs every failed trial again, from its checkpoint.'),
  ttlSecondsAfterFinished: z
    .int()
    .min(0)
    .max(2 ** 31 - 1)
    .optional()
    .describe('Delete the Experiment and its Trials this long after it has finished. A local run deletes nothing.'),
});

/** A spec with its defaults filled in. */
export type Spec = z.output<typeof specSchema>;
/** A spec as a user writes it. */
export type SpecInput = z.input<typeof specSchema>;
export type Reuse = NonNullable<Spec['workers']['reuse']>;

export function reuseOf(spec: Spec): Reuse {
  return spec.workers.reuse ?? (spec.workers.trialsPerPod > 1 ? 'Pod' : 'Never');
}

export function podsOf({ workers }: Pick<Spec, 'workers'>): number {
  return workers.podsPerTrial ?? 1;
}

/** How many pods' resources one trial has: a fraction, where trials share a pod. */
export function podShareOf(spec: Pick<Spec, 'workers'>): number {
  return podsOf(spec) / spec.workers.trialsPerPod;
}

/** Whether the experiment ends without a number of trials. */
export function hasOverallLimit({ duration, totalIterations, gpuHours }: Spec['budget']): boolean {
  return (duration ?? totalIterations ?? gpuHours) !== undefined;
}

/** The most trials that run at once. */
export function parallelOf({ budget, scheduler }: Pick<Spec, 'budget' | 'scheduler'>): number {
  return budget.parallel ?? (traitsOf(scheduler).defaultParallel === 'all' ? (budget.trials ?? 1) : 1);
}
