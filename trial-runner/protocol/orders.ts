import * as z from 'zod';
import { REPORT_BOUNDS } from './notices.ts';
import { folderOrderSchema } from './record.ts';

// What the engine sends to a runner. Every order may be repeated without harm.

const values = z.record(z.string(), z.any());
const strings = z.array(z.string());
const attemptId = { trial: z.int(), attempt: z.int() };
const checkpointId = z.object({ attempt: z.int(), iteration: z.int(), part: z.int().optional() });

/** What applies to all of an experiment's trials. */
export const settingsSchema = z.object({
  experiment: z.object({ name: z.string(), namespace: z.string(), uid: z.string() }),
  /** The experiment's folder. */
  root: z.string(),
  /** False when `root` is deleted with the pod. No checkpoint is saved then. */
  durable: z.boolean(),
  trainable: z.object({
    node: z.string().optional(),
    python: z.string().optional(),
    command: strings.optional(),
    interpreter: strings.optional(),
    framework: z.string().optional(),
    style: z.literal('optuna').optional(),
    reconfigure: z.enum(['BeforeLoad', 'AfterLoad']),
  }),
  config: values.optional(),
  configText: z.string().optional(),
  /** The parameters whose numbers are floats, even when whole. */
  floats: strings,
  objectives: z.array(z.object({ metric: z.string(), mode: z.enum(['min', 'max']), scope: z.enum(['last', 'best']) })),
  /** `spec.progress`. */
  progress: z.object({ metric: z.string(), every: z.number(), zeroBased: z.boolean() }).optional(),
  stop: z.array(
    z.object({
      metric: z.string(),
      atLeast: z.number().optional(),
      atMost: z.number().optional(),
      plateau: z.object({ window: z.int(), tolerance: z.number() }).optional(),
    }),
  ),
  checkpoints: z.object({
    every: z.int().optional(),
    periodSeconds: z.number(),
    /** Save whenever the first objective reaches a new peak. */
    atPeak: z.boolean(),
    atEnd: z.boolean(),
    from: z.string().optional(),
  }),
  metrics: z
    .object({
      patterns: strings.optional(),
      file: z.string().optional(),
      tensorboard: z.union([z.boolean(), z.string()]).optional(),
      scrape: z.object({ port: z.int(), path: z.string() }).optional(),
      prometheus: z.array(z.object({ name: z.string(), query: z.string() })).optional(),
    })
    .optional(),
  /** `budget.iterations`. A running attempt follows a change. */
  iterations: z.int().optional(),
  /** `budget.trialDuration`. A running attempt follows a change. */
  trialSeconds: z.number().optional(),
  /** `budget.stepTimeout`, and how often a task that exceeds it runs again. A running attempt follows a change. */
  stepTimeout: z.object({ seconds: z.number(), retries: z.int() }).optional(),
  /** Without `stepTimeout`, the shortest wait that counts as a long silence, when not the default. */
  silenceSeconds: z.number().optional(),
  /** `Never`: no further attempt will come, so start no spare process. */
  reuse: z.enum(['Never', 'Pod', 'Process']),
  slots: z.int(),
  /** The trials copy each other's weights, so a class's `resetConfig` may well keep those that it has. */
  population: z.boolean().optional(),
});
export type Settings = z.output<typeof settingsSchema>;

/** Where a scheduler decides about a trial: at the listed iterations, and at multiples of `every` from `from` on. */
const decisionPoints = z.object({
  at: z.array(z.int()).optional(),
  every: z.int().optional(),
  from: z.int().optional(),
  /**
   * Report the decision point only with a committed checkpoint, which for a function or a command is the next that it
   * offers. A trainable that saves nothing ends as `CannotCheckpoint`.
   */
  checkpoint: z.boolean(),
  /** Save at the decision point if the trainable can do so there, and report the point in any case. */
  checkpointIfPossible: z.boolean().optional(),
  /** Wait for the decision however long it takes. Otherwise wait briefly, and only while the operator is connected. */
  barrier: z.boolean(),
  /** A decision point is reported with the latest value of the first objective, even under `scope: best`. */
  latest: z.boolean().optional(),
});
export type DecisionPoints = z.output<typeof decisionPoints>;

export function isDecisionPoint(points: DecisionPoints | undefined, iteration: number): boolean {
  if (points?.at?.includes(iteration)) return true;
  return points?.every !== undefined && iteration >= (points.from ?? 1) && iteration % points.every === 0;
}

export const assignmentSchema = z.object({
  ...attemptId,
  /** The Trial's name. */
  name: z.string(),
  seed: z.int(),
  parameters: values,
  /** For an Optuna objective: those of them that come from `spec.parameters` or `search.initial`. */
  chosen: strings.optional(),
  /** The donor's checkpoint. The trial's own checkpoints from `sinceAttempt` on are preferred to it. */
  restore: z.object({ checkpoint: z.string(), iteration: z.int(), sinceAttempt: z.int() }).optional(),
  /** The newest checkpoint of its own that the engine knows of. If it is not found, that is `CheckpointMissing`. */
  expect: checkpointId.optional(),
  /** The trial's decision points. */
  pace: decisionPoints.optional(),
  /** The scheduler has decided at every decision point up to this iteration, so the runner does not wait there. */
  judged: z.int(),
  /** The time that earlier attempts have used of `trialSeconds`. */
  spentSeconds: z.number(),
  /** The hash of the template that it runs with. Its final report repeats it, since a later worker may deliver that. */
  template: z.string().optional(),
});
export type Assignment = z.output<typeof assignmentSchema>;

/** Delete the trial's checkpoints that are no newer than `upTo` (by attempt, then position) and not in `keep`. */
const retention = z.object({ trial: z.int(), upTo: checkpointId, keep: z.array(checkpointId) });
export type Retention = z.output<typeof retention>;

export const taskSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('prepare'), command: strings }),
  /** Load the assignment's `restore`, and write the model into the experiment's model folder. */
  z.object({ kind: z.literal('export'), assignment: assignmentSchema }),
  /** Read the whole schedule from a checkpoint's manifest. Needs no trainable. */
  z.object({ kind: z.literal('schedule'), checkpoint: z.string() }),
  /** Needs no trainable. */
  z.object({ kind: z.literal('prune'), retentions: z.array(retention) }),
  /** Delete the experiment's folder. Needs no trainable. */
  z.object({ kind: z.literal('purge') }),
]);
export type Task = z.output<typeof taskSchema>;

/** How rank 0's sidecar reaches one pod of its trial. */
export const peerSchema = z.object({
  name: z.string(),
  address: z.string(),
  port: z.int(),
  podUid: z.string(),
  token: z.string(),
});
export type PeerAddress = z.output<typeof peerSchema>;

export const orderSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('settings'), settings: settingsSchema }),
  /** Start the attempt in a free slot, unless this runner still knows of it. */
  z.object({ type: z.literal('assign'), assignment: assignmentSchema }),
  /** Continue past every decision point up to `iteration`. */
  z.object({ type: z.literal('proceed'), ...attemptId, iteration: z.int() }),
  /**
   * End the attempt at its next step boundary. `pause` saves first, unless the step seems to hang. `stop` saves if
   * `atEnd`, and kills a step that outlasts a grace period. `drop` saves nothing, and kills a step in progress.
   * `reason` and `message` become those of the attempt's outcome.
   */
  z.object({
    type: z.literal('halt'),
    ...attemptId,
    mode: z.enum(['pause', 'stop', 'drop']),
    reason: z.string(),
    message: z.string().max(REPORT_BOUNDS.message).optional(),
  }),
  /** The attempt's outcome is stored, so the runner may forget its report. */
  z.object({ type: z.literal('ack'), ...attemptId }),
  /** An order with a known `id` is a repeat, and gets the same answer again. */
  z.object({ type: z.literal('task'), id: z.string(), task: taskSchema }),
  /** For the sidecar itself, and only if its `hello` has `records`. It is answered by `taskDone`. */
  folderOrderSchema,
  /** For the sidecar of rank 0, once all pods of its group have started: the others, from rank 1 on. */
  z.object({ type: z.literal('peers'), pods: z.array(peerSchema).min(1) }),
]);
export type Order = z.output<typeof orderSchema>;

/** Throws an error of one short line, whatever the text contains. */
export function readOrder(text: string): Order {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw new Error('an order is not JSON');
  }
  const parsed = orderSchema.safeParse(json);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new Error(`an order is invalid at ${JSON.stringify(issue?.path.join('.').slice(0, 100))}: ${issue?.message}`);
}
