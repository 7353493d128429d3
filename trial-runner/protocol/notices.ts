import * as z from 'zod';
import { MAX_MESSAGE_LENGTH } from '../../reasons/table.ts';
import { askedSchema } from './asked.ts';
import { folderAnswerSchema } from './record.ts';

// What a runner sends to the engine. It is untrusted input, so everything is bounded and no path is taken from it.

export const REPORT_BOUNDS = {
  metrics: 64,
  metricName: 256,
  curve: 64,
  marks: 32,
  checkpoints: 64,
  message: MAX_MESSAGE_LENGTH,
};

const counter = z
  .int()
  .min(0)
  .max(2 ** 31);
const reason = z.string().regex(/^[A-Z][A-Za-z]{0,63}$/);
const message = z.string().max(REPORT_BOUNDS.message);
const position = z.object({ iteration: counter, part: counter.optional() });
const value = z.number().optional();

/**
 * How an attempt ended. The classes are those of reasons/table.ts.
 * - `Completed`: a reason of the class `completed`.
 * - `Paused`, `Stopped`: a halt asked for it, and gave the reason. A drop ends as `Stopped`, and so does an Optuna
 *   objective that raised TrialPruned.
 * - `Disrupted`: the class `disruption`. It uses no retry.
 * - `Diverged`: the class `diverged`. The trial has no value, and saves nothing.
 * - `Crashed`: the classes `crash` and `volume`. Trying again may help.
 * - `Broken`: the class `permanent`. A retry would end the same way.
 */
const outcome = z.object({
  kind: z.enum(['Completed', 'Paused', 'Stopped', 'Disrupted', 'Diverged', 'Crashed', 'Broken']),
  reason,
  message: message.optional(),
});
export type Outcome = z.output<typeof outcome>;

/**
 * The whole state of one attempt, so a lost, late or repeated report does no harm. A checkpoint's manifest stores
 * that state, and an attempt that resumes from its own trial's checkpoint continues from it. An attempt that starts
 * from a donor's checkpoint inherits only the iteration and the curve.
 */
export const reportSchema = z.object({
  trial: counter,
  attempt: counter,
  /** Rises with each report of this attempt. */
  sequence: counter,
  iteration: counter,
  /** The latest finite value of each metric, objectives first. */
  metrics: z
    .record(z.string().max(REPORT_BOUNDS.metricName), z.number())
    .refine((metrics) => Object.keys(metrics).length <= REPORT_BOUNDS.metrics, 'too many metrics'),
  /** Each objective by its scope (the latest, or the best so far), or null when there is no finite one. */
  values: z.array(z.number().nullable()).max(4),
  /** Where the first objective was best. */
  peak: position.extend({ attempt: counter, value: z.number() }).optional(),
  /** Iteration and first objective, thinned evenly, always with the latest. */
  curve: z.array(z.tuple([counter, z.number()])).max(REPORT_BOUNDS.curve),
  /**
   * The latest decision points that the trial has reached, each with `values[0]` there. The last iteration may be one.
   * `at` is where the trial stood when it reported the point, if that was later: a clock had jumped past the point, or
   * the trial had trained on to its next checkpoint. `scoredAt` is what the clock showed at the value's result, in
   * iterations and their fractions, if that was past the point.
   */
  marks: z
    .array(z.object({ attempt: counter, iteration: counter, value, scoredAt: value, at: position.optional() }))
    .max(REPORT_BOUNDS.marks),
  /**
   * Oldest first: the peak's, a donor's at its last mark, the one that it resumed from, and the latest that it saved. Each has the first objective
   * of the result at which it was saved, if that result had it.
   */
  checkpoints: z.array(position.extend({ attempt: counter, value })).max(REPORT_BOUNDS.checkpoints),
  /** What an Optuna objective has asked for so far. */
  asked: askedSchema.optional(),
  /** The trainable is a command, and has not run to its own end. */
  interrupted: z.boolean().optional(),
  /** The command has exited, and trained on after its last score: how far, in words. */
  trainedOn: z.string().max(REPORT_BOUNDS.message).optional(),
  /** Whether the trainable can save and export. Absent until the runner knows; an empty checkpoint counts as false. */
  canSave: z.boolean().optional(),
  canExport: z.boolean().optional(),
  /** This attempt's time in its slot, and the part of it inside steps. */
  seconds: z.number().min(0),
  stepSeconds: z.number().min(0),
  /** Set for as long as the trainable seems to hang: what it is silent in, in words. */
  silence: message.optional(),
  /** The attempt has not found its resume point. Only `outcome` and `seconds` have a meaning then. */
  blank: z.boolean().optional(),
  /** With the outcome: the assignment's `template`. */
  template: z.string().max(64).optional(),
  /** Set once the attempt has ended and its slot is free. */
  outcome: outcome.optional(),
});
export type Report = z.output<typeof reportSchema>;

/** The parameters in use from each iteration on, from 0 upwards, across donors. */
export const scheduleSchema = z.array(z.object({ iteration: counter, parameters: z.record(z.string(), z.any()) }));
export type Schedule = z.output<typeof scheduleSchema>;

export const noticeSchema = z.discriminatedUnion('type', [
  /** The first notice on each connection: every attempt that runs here, or has ended without an `ack`. */
  z.object({
    type: z.literal('hello'),
    reports: z.array(reportSchema).max(1024),
    draining: z.boolean(),
    /** As a report's `silence`, for a task. */
    taskSilence: message.optional(),
    /** It takes folder orders. A sidecar of the first release would close the stream on one. */
    records: z.boolean().optional(),
  }),
  /** Sent at once at a decision point, a checkpoint and the end, and otherwise a few times a second at most. */
  z.object({ type: z.literal('report'), report: reportSchema }),
  /**
   * The worker is shutting down, and takes no more work. Sent before the reports of the attempts that this disrupts.
   */
  z.object({ type: z.literal('draining') }),
  /** `taskIsSilent` says that the silence of a task has begun, or has ended before the task did. */
  z.object({
    type: z.literal('warning'),
    trial: counter.optional(),
    reason,
    message,
    taskIsSilent: z.boolean().optional(),
  }),
  /** `error` is absent on success. */
  z.object({
    type: z.literal('taskDone'),
    id: z.string().max(128),
    error: message.optional(),
    schedule: scheduleSchema.max(10_000).optional(),
    folder: folderAnswerSchema.optional(),
  }),
]);
export type Notice = z.output<typeof noticeSchema>;
