import * as z from 'zod';
import type { Metadata } from './metadata.ts';
import { parameterValues } from './parameter.ts';
import { traitsOf } from './scheduler.ts';
import { ALGORITHMS, type Spec } from './spec.ts';

const condition = z.object({
  type: z.enum(['Complete', 'Failed', 'Stalled', 'Ready']),
  status: z.enum(['True', 'False']),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int(),
  lastTransitionTime: z.string(),
});
export type Condition = z.output<typeof condition>;

const counts = z.object({
  pending: z.int(),
  running: z.int(),
  paused: z.int(),
  succeeded: z.int(),
  stopped: z.int(),
  failed: z.int(),
});
export type Counts = z.output<typeof counts>;

const best = z.object({
  trial: z.string().describe('The name of the Trial.'),
  value: z.number().describe('Its first objective.'),
  mean: z.number().optional().describe('Under `confirm`: the mean of its repeats on new seeds.'),
  standardError: z.number().optional().describe('Of that mean, if there are several repeats.'),
  parameters: parameterValues.describe('The parameters that it had when it scored that value.'),
  checkpoint: z.string().optional().describe('The folder of its checkpoint.'),
  checkpointValue: z
    .number()
    .optional()
    .describe(
      'What that checkpoint, and the model, scored. Absent if it was saved where the objective was not reported.',
    ),
  checkpointIteration: z.int().optional().describe('The iteration of that checkpoint.'),
  logDir: z.string().optional().describe('Its log folder.'),
  model: z.string().optional().describe('The folder of the exported model, once the experiment has succeeded.'),
});
export type Best = z.output<typeof best>;

export const LEADERBOARD_ROWS = 10;
export const LEADERBOARD_TEXT_LENGTH = 512;

const leaderboardRow = z.object({
  trial: z.string().describe('The name of the Trial.'),
  value: z.number().describe('Its first objective.'),
  parameters: z.string().max(LEADERBOARD_TEXT_LENGTH).describe('Its parameters, as shortened text.'),
});

const summary = z.object({
  slotSeconds: z.number().describe('The time that trials spent in slots.'),
  stepSeconds: z.number().describe('The part of that time spent inside steps.'),
  gpuSeconds: z.number().describe('The slot time, times the GPUs of a slot.'),
  leaderboard: z.array(leaderboardRow).max(LEADERBOARD_ROWS).describe('The ten best trials, best first.'),
});
export type Summary = z.output<typeof summary>;

export const experimentStatusSchema = z.object({
  format: z.int().describe('The version of this status layout.'),
  observedGeneration: z.int().describe('The generation of the spec that this status describes.'),
  phase: z.enum(['Pending', 'Running', 'Suspended', 'Succeeded', 'Failed']).describe('The phase of the experiment.'),
  reason: z.string().optional().describe('Why it finished, or why it is stalled.'),
  message: z.string().optional().describe('The details of that reason.'),
  conditions: z.array(condition).describe('Complete, Failed and Stalled. After a failure also Ready, which is false.'),
  trials: counts.describe('The number of trials in each phase. A deleted Trial counts as stopped.'),
  created: z.int().describe('Every trial numbered below this has been created. It never decreases.'),
  planned: z.int().optional().describe('The number of trials that the budget allows, when it is known.'),
  search: z
    .object({ algorithm: z.enum(ALGORITHMS), seed: z.int() })
    .optional()
    .describe('The algorithm and the seed in use. They never change.'),
  initialIterations: z
    .int()
    .optional()
    .describe('`budget.iterations` when the experiment started. The rungs of `hyperband` and `auto` follow from it.'),
  best: best.optional().describe('The best trial by the first objective, or the winner of `confirm`.'),
  defaults: z
    .object({
      trial: z.string().describe('The name of the Trial.'),
      value: z.number().describe('Its first objective, or under `confirm` the mean of its repeats.'),
      gain: z.number().describe('How much better the best value, or mean, is.'),
      gainError: z.number().optional().describe('Under `confirm`: the standard error of that gain.'),
    })
    .optional()
    .describe("What the parameters' defaults scored, once their trial has succeeded."),
  confirmed: z
    .array(
      z.object({
        trial: z.string(),
        mean: z.number().optional(),
        standardError: z.number().optional(),
        seeds: z.int().describe('The repeats that have a value.'),
        failed: z.int().optional().describe('Those that have none.'),
      }),
    )
    .optional()
    .describe('Under `confirm`, once all repeats are done: what each configuration scored, the winner first.'),
  space: z
    .object({
      hash: z.string().describe('Of `parameters` and `search.initial` at the start.'),
      edited: z.boolean().optional().describe('Whether they have changed since.'),
      accepted: z.int().describe('So many entries of `search.initial` have been checked.'),
      started: z.int().describe('So many of those have got their trials.'),
    })
    .optional()
    .describe('What the search needs to continue after an edit.'),
  used: z
    .object({
      iterations: z.int().describe('What counts against `budget.totalIterations`.'),
      slotSeconds: z.number().describe('The time that trials spent in slots.'),
      gpuHours: z.number().describe('That time in hours, times the GPUs of a slot.'),
    })
    .optional()
    .describe('What all trials have used, deleted ones too.'),
  front: z
    .array(z.object({ trial: z.string(), values: z.array(z.number()) }))
    .optional()
    .describe('With several objectives: up to 32 trials of the Pareto front.'),
  warnings: z
    .array(z.object({ reason: z.string(), message: z.string() }))
    .optional()
    .describe('What looks wrong, but does not stop the experiment.'),
  directory: z.string().optional().describe("The experiment's folder, as trials see it."),
  folder: z
    .object({
      owner: z.string().describe('The UID of the Experiment that this status was written for.'),
      term: z.int().describe('How often the folder had been taken over when this experiment got it.'),
      recorded: z.string().optional().describe('The record in the folder has every Trial up to this resourceVersion.'),
      takenBy: z.string().optional().describe('The experiment that has taken the folder over since.'),
    })
    .optional()
    .describe('On a cluster: who owns the folder. It shows that a status was restored from a backup.'),
  sidecarImage: z.string().optional().describe('The image with which `tunelet download` reads the volume.'),
  prepared: z.boolean().optional().describe('Whether `prepare` has run.'),
  exploits: z.int().optional().describe('The number of exploits, over all trials.'),
  failuresForgiven: z.int().optional().describe('Trials numbered below this no longer count as consecutive failures.'),
  elapsedSeconds: z.number().optional().describe('The time that counts against `budget.duration`.'),
  elapsedAt: z.string().optional().describe('When `elapsedSeconds` was measured. Absent while that clock is stopped.'),
  startTime: z.string().optional().describe('When the first trial started.'),
  completionTime: z.string().optional().describe('When the experiment finished.'),
  summary: summary.optional().describe('On a cluster, once it has finished: the values of its Prometheus series.'),
  specHash: z
    .string()
    .max(16)
    .optional()
    .describe('On a cluster, once it has finished: a hash of the spec without `ttlSecondsAfterFinished`.'),
});
export type ExperimentStatus = z.output<typeof experimentStatusSchema>;

export interface Experiment {
  apiVersion: string;
  kind: 'Experiment';
  metadata: Metadata;
  spec: Spec;
  status?: ExperimentStatus;
}

/** A status that lacks it gets it from the spec, so this has to be stored before an edit of the budget is applied. */
export function initialIterationsOf({ spec, status }: Pick<Experiment, 'spec' | 'status'>): number | undefined {
  const { needsIterations, plans } = traitsOf(spec.scheduler);
  return status?.initialIterations ?? (needsIterations || plans ? spec.budget.iterations : undefined);
}
