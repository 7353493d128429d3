import * as z from 'zod';
import type { Metadata } from './metadata.ts';
import { parameterValues } from './parameter.ts';

const restore = z.object({
  trial: z.string().describe('The donor.'),
  checkpoint: z.string().describe("The folder of the donor's checkpoint."),
  iteration: z.int().describe('The iteration of that checkpoint.'),
  donorNumber: z.int().describe("The donor's number."),
  donorAttempt: z.int().describe("The donor's attempt that wrote the checkpoint."),
  atIteration: z.int().describe('The iteration at which this trial was replaced.'),
  sinceAttempt: z.int().describe("This trial's first attempt from that checkpoint."),
});

export const trialSpecSchema = z.object({
  experiment: z.string().describe('The name of the Experiment.'),
  number: z.int().describe('The number of the trial, from 0.'),
  parameters: parameterValues.describe('The current parameters, by name.'),
  initialParameters: parameterValues.optional().describe('The first parameters, once the current ones differ.'),
  attempt: z.int().describe('Counts every start from 0: exploits, retries and resumptions.'),
  restore: restore.optional().describe('The checkpoint that the latest exploit started from.'),
});
export type TrialSpec = z.output<typeof trialSpecSchema>;

const exploit = z.object({
  iteration: z.int(),
  attempt: z.int().describe("This trial's first attempt after the exploit."),
  donor: z.string(),
  donorAttempt: z.int(),
  donorIteration: z.int(),
  parameters: parameterValues,
});
export type Exploit = z.output<typeof exploit>;

/** A checkpoint of one trial is known by the attempt that wrote it and its iteration. */
const checkpointId = z.object({ attempt: z.int(), iteration: z.int() });
export type CheckpointId = z.output<typeof checkpointId>;

/** A trial's first objective at one decision point. */
const mark = z.object({ attempt: z.int(), iteration: z.int(), value: z.number().optional() });
export type Mark = z.output<typeof mark>;

export const TRIAL_PHASES = ['Pending', 'Running', 'Paused', 'Succeeded', 'Stopped', 'Failed'] as const;
export type TrialPhase = (typeof TRIAL_PHASES)[number];

export const trialStatusSchema = z.object({
  phase: z.enum(TRIAL_PHASES).describe('The phase of the trial.'),
  reason: z.string().optional().describe('Why it is in that phase.'),
  message: z
    .string()
    .optional()
    .describe('The details: the traceback of a crash, or the rank and the cut-off of a stopped trial.'),
  attempt: z.int().describe('The attempt that this status describes.'),
  iteration: z.int().describe("How many iterations the model has been trained for, including a donor's."),
  value: z.number().optional().describe('The first objective. Absent unless it is finite.'),
  values: z.array(z.number()).optional().describe('With several objectives: all of them, when all are finite.'),
  metrics: z.record(z.string(), z.number()).optional().describe('The latest finite value of each metric.'),
  checkpoint: z.string().optional().describe('The folder of the checkpoint that goes with `value`.'),
  logDir: z.string().optional().describe('The log folder, which outlives pods.'),
  curve: z.array(z.array(z.number())).optional().describe('Up to 64 pairs of iteration and first objective.'),
  exploitCount: z.int().optional().describe('How often this trial was replaced.'),
  exploits: z.array(exploit).optional().describe('The latest 32 exploits.'),
  peak: z
    .object({ value: z.number(), attempt: z.int(), iteration: z.int(), parameters: parameterValues.optional() })
    .optional()
    .describe('Under `scope: best`: the best first objective so far, with its parameters if they have changed since.'),
  marks: z.array(mark).optional().describe("The first objective at the scheduler's latest decision points."),
  judged: z.int().optional().describe('The latest decision point that the scheduler has let this trial pass.'),
  checkpoints: z
    .array(z.object({ ...checkpointId.shape, value: z.number().optional() }))
    .optional()
    .describe('The checkpoints that are kept, oldest first.'),
  exportable: z.boolean().optional().describe('Whether the trainable can export a model.'),
  failures: z.int().optional().describe('The crashes that have counted against `budget.retries`.'),
  seconds: z.number().optional().describe('The time in a slot, over all attempts.'),
  stepSeconds: z.number().optional().describe('The part of that time spent inside steps.'),
  spent: z.array(z.number()).optional().describe('`seconds` and `stepSeconds` before the current attempt.'),
  worker: z.string().optional().describe('The pod that runs, or last ran, the trial.'),
  imageID: z.string().optional().describe('The image that it ran.'),
  startTime: z.string().optional().describe('When it first started.'),
  completionTime: z.string().optional().describe('When it finished.'),
});
export type TrialStatus = z.output<typeof trialStatusSchema>;

export interface Trial {
  apiVersion: string;
  kind: 'Trial';
  metadata: Metadata;
  spec: TrialSpec;
  status?: TrialStatus;
}

export function hasEnded(phase: TrialPhase): boolean {
  return phase === 'Succeeded' || phase === 'Stopped' || phase === 'Failed';
}

export function isDiverged(status: TrialStatus): boolean {
  return status.reason === 'Diverged';
}

/** Whether a mark or a checkpoint is from the trial's current parameters. */
export function isSinceExploit(spec: Pick<TrialSpec, 'restore'>, made: { attempt: number }): boolean {
  return made.attempt >= (spec.restore?.sinceAttempt ?? 0);
}

export function isSameCheckpoint(a: CheckpointId, b: CheckpointId | undefined): boolean {
  return a.attempt === b?.attempt && a.iteration === b.iteration;
}

export function markAt({ marks }: TrialStatus, iteration: number): Mark | undefined {
  return marks?.find((mark) => mark.iteration === iteration);
}

/** The latest mark, unless the scheduler has already let the trial pass it. */
export function undecidedMark({ marks, judged = 0 }: TrialStatus): Mark | undefined {
  const mark = marks?.at(-1);
  return mark && mark.iteration > judged ? mark : undefined;
}
