import * as z from 'zod';
import type { Metadata } from './metadata.ts';
import { parameterValues } from './parameter.ts';
import { ALGORITHMS, type Spec } from './spec.ts';

const condition = z.object({
  type: z.enum(['Complete', 'Failed', 'Stalled']),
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
  parameters: parameterValues.describe('The parameters in force when it scored that value.'),
  checkpoint: z.string().optional().describe('The folder of its checkpoint.'),
  logDir: z.string().optional().describe('Its log folder.'),
  model: z.string().optional().describe('The folder of the exported model, once the experiment has succeeded.'),
});
export type Best = z.output<typeof best>;

export const experimentStatusSchema = z.object({
  format: z.int().describe('The version of this status layout.'),
  observedGeneration: z.int().describe('The generation of the spec that this status describes.'),
  phase: z.enum(['Pending', 'Running', 'Suspended', 'Succeeded', 'Failed']).describe('Where the experiment stands.'),
  reason: z.string().optional().describe('Why it ended, or why it is not advancing.'),
  message: z.string().optional().describe('The reason, in words.'),
  conditions: z.array(condition).describe('Complete, Failed and Stalled.'),
  trials: counts.describe('The number of trials in each phase. A deleted Trial counts as stopped.'),
  created: z.int().describe('Every trial numbered below this has been made. It only rises.'),
  planned: z.int().optional().describe('The number of trials that the budget allows, when it is known.'),
  search: z
    .object({ algorithm: z.enum(ALGORITHMS), seed: z.int() })
    .optional()
    .describe('The algorithm and the seed in use. They never change.'),
  initialIterations: z
    .int()
    .optional()
    .describe("`budget.iterations` when the experiment started. Hyperband's brackets follow from it."),
  best: best.optional().describe('The best trial by the first objective.'),
  front: z
    .array(z.object({ trial: z.string(), values: z.array(z.number()) }))
    .optional()
    .describe('With several objectives: up to 32 trials that no other beats on all of them.'),
  warnings: z
    .array(z.object({ reason: z.string(), message: z.string() }))
    .optional()
    .describe('What looks wrong, but does not stop the experiment.'),
  directory: z.string().optional().describe("The experiment's folder, as trials see it."),
  sidecarImage: z.string().optional().describe('The image with which `tunelet download` reads the volume.'),
  prepared: z.boolean().optional().describe('Whether `prepare` has run.'),
  exploits: z.int().optional().describe('The number of exploits, over all trials.'),
  failuresForgiven: z.int().optional().describe('Trials numbered below this no longer count towards a run of crashes.'),
  elapsedSeconds: z.number().optional().describe('The time that counts against `budget.duration`.'),
  elapsedAt: z.string().optional().describe('When `elapsedSeconds` was read, while that clock runs.'),
  startTime: z.string().optional().describe('When the first trial started.'),
  completionTime: z.string().optional().describe('When the experiment ended.'),
});
export type ExperimentStatus = z.output<typeof experimentStatusSchema>;

export interface Experiment {
  apiVersion: string;
  kind: 'Experiment';
  metadata: Metadata;
  spec: Spec;
  status?: ExperimentStatus;
}
