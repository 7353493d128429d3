import * as z from 'zod';
import { hasClass, type Reason } from '../../reasons/table.ts';
import type { Metadata } from './metadata.ts';
import { type Parameter, parameterValues } from './parameter.ts';

const restore = z.object({
  trial: z.string().describe('The donor.'),
  checkpoint: z.string().describe("The folder of the donor's checkpoint."),
  iteration: z.int().describe('The iteration of that checkpoint.'),
  part: z.int().optional().describe('Which result of that iteration it was saved at, counted from 0.'),
  decisionPoint: z.int().optional().describe('The decision point at which the donor was ranked, if it was earlier.'),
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
  initial: z.int().optional().describe('The index of the entry of `search.initial` that it runs.'),
  confirms: z.int().optional().describe('Under `confirm`: the number of the trial that it repeats with a new seed.'),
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

/** One result. Under `spec.progress` an iteration may have several: `part` counts those after the first. */
const position = z.object({ iteration: z.int(), part: z.int().optional() });

/** A checkpoint of one trial is known by the attempt that wrote it and its position. */
const checkpointId = z.object({ attempt: z.int(), ...position.shape });
export type CheckpointId = z.output<typeof checkpointId>;

/**
 * A trial's first objective at one decision point. `scoredAt` is what the clock showed at that result, and `at` is where
 * the trial stood when it reported the mark. Each is given only if it is past the point.
 */
const mark = z.object({
  attempt: z.int(),
  iteration: z.int(),
  value: z.number().optional(),
  scoredAt: z.number().optional(),
  at: position.optional(),
});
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
  parameters: parameterValues
    .optional()
    .describe('Under `style: optuna`: the values that the objective asked for. The spec has what the search offered.'),
  space: z
    .array(parameterValues as z.ZodType as z.ZodType<Parameter>)
    .optional()
    .describe("Under `style: optuna`: the distributions of those, written as in an Experiment's `parameters`."),
  attributes: parameterValues.optional().describe('Under `style: optuna`: its user attributes.'),
  checkpoint: z.string().optional().describe('The folder of the checkpoint that goes with `value`.'),
  logDir: z.string().optional().describe('The log folder, which outlives pods.'),
  curve: z.array(z.array(z.number())).optional().describe('Up to 64 pairs of iteration and first objective.'),
  exploitCount: z.int().optional().describe('How often this trial was replaced.'),
  exploits: z.array(exploit).optional().describe('The latest 32 exploits.'),
  peak: z
    .object({ value: z.number(), ...checkpointId.shape, parameters: parameterValues.optional() })
    .optional()
    .describe('Under `scope: best`: the best first objective so far, with its parameters if they have changed since.'),
  marks: z.array(mark).optional().describe("The first objective at the scheduler's latest decision points."),
  judged: z.int().optional().describe('The latest decision point that the scheduler has let this trial pass.'),
  checkpoints: z
    .array(z.object({ ...checkpointId.shape, value: z.number().optional() }))
    .optional()
    .describe('The checkpoints that are kept, oldest first, each with what it scored.'),
  interrupted: z.boolean().optional().describe('Its command has not run to its own end.'),
  trainedOn: z.string().optional().describe('How far its command trained after it last reported the first objective.'),
  reachedGoal: z.boolean().optional().describe('Under `onGoal: Finish`: it has reached the goal, and trains on.'),
  exportable: z.boolean().optional().describe('Whether the trainable can export a model.'),
  failures: z.int().optional().describe('All its crashes, since it first started or was last `Retried`.'),
  crashes: z
    .object({
      inARow: z.int().describe('The crashes with no new checkpoint between them.'),
      iteration: z.int().describe('A checkpoint counts as new if it is past this iteration.'),
      refills: z.int().optional().describe('How often a new checkpoint has given the retries back.'),
    })
    .optional()
    .describe('What counts against `budget.retries`.'),
  failedWith: z
    .object({
      template: z.string().describe('A hash of the `template` and `workers` that it ran with.'),
      requests: z.int().describe('How often a retry had been requested, as by `retryFailed`.'),
    })
    .optional()
    .describe('At its latest crash or failure. A failed trial runs again when one of these changes.'),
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

/** It has no value. */
export function isDiverged(status: TrialStatus): boolean {
  return hasClass(status.reason, 'diverged');
}

const FROM_PARAMETERS: string[] = [
  'TrainableError',
  'ProcessExited',
  'OutOfMemory',
  'TimedOut',
  'ContainerExited',
  'PodLimitExceeded',
  'InvalidResult',
  'ObjectiveMissing',
] satisfies Reason[];

/** Whether other parameters may avoid a failure with this reason. The rest come from the image, the pod or the volume. */
export function mayComeFromParameters(reason: string | undefined): boolean {
  return FROM_PARAMETERS.includes(reason ?? '');
}

/** A member of a population that has diverged, or has used up its retries. */
export function needsDonor(status: TrialStatus): boolean {
  return status.phase === 'Paused' && (isDiverged(status) || hasClass(status.reason, 'crash'));
}

/** Whether a mark or a checkpoint is from the trial's current parameters. */
export function isSinceExploit(spec: Pick<TrialSpec, 'restore'>, made: { attempt: number }): boolean {
  return made.attempt >= (spec.restore?.sinceAttempt ?? 0);
}

export function isSameCheckpoint(a: CheckpointId, b: CheckpointId | undefined): boolean {
  return a.attempt === b?.attempt && a.iteration === b.iteration && a.part === b.part;
}

/** The checkpoint that goes with a mark, if one was saved there. */
export function checkpointAt({ attempt, iteration, at }: Mark): CheckpointId {
  return { attempt, ...(at ?? { iteration }) };
}

/** Whether the trial's latest exploit was decided at this decision point, or took it past that point. */
export function wasReplacedAt({ restore }: TrialSpec, iteration: number): boolean {
  return !!restore && (restore.decisionPoint ?? restore.iteration) <= iteration && iteration <= restore.iteration;
}

export function markAt({ marks }: TrialStatus, iteration: number): Mark | undefined {
  return marks?.find((mark) => mark.iteration === iteration);
}

/**
 * The latest mark, unless the scheduler has already let the trial pass it. Marks that were reported together are
 * decided in order.
 */
export function undecidedMark({ marks = [], judged = 0 }: TrialStatus): Mark | undefined {
  const last = marks.at(-1);
  if (!last || last.iteration <= judged) return undefined;
  if (!marks.at(-2)?.at) return last;
  const place = checkpointAt(last);
  return marks.find((mark) => mark.iteration > judged && isSameCheckpoint(checkpointAt(mark), place));
}

/** The marks that count on a rung. A trial that passed several rungs at once is on each only when it has been promoted. */
export function earnedMarks(status: TrialStatus | undefined): readonly Mark[] | undefined {
  const next = status && status.phase !== 'Succeeded' ? undecidedMark(status) : undefined;
  const marks = status?.marks;
  return !next || next === marks?.at(-1) ? marks : marks?.filter((mark) => mark.iteration <= next.iteration);
}
