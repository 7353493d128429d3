import * as z from 'zod';

// The runner and a host take turns sending over a Unix socket, one JSON object a line. A host is started as
// `INTERPRETER HOST_FILE TARGET` in the launch folder, with the variables below. It connects, says `hello`, loads
// the target, says `loaded` or `failed`, and from then on answers each request once. After `failed` it cleans up and
// exits. It ignores SIGINT and SIGTERM, since the runner decides when to save.

export const HOST_ENV = {
  socket: 'TUNELET_SOCKET',
  id: 'TUNELET_HOST_ID',
  /** For Node: a second thread sends the id there as a line, and answers any line with the main thread's stack. */
  stackSocket: 'TUNELET_STACK_SOCKET',
  /** For Node: a time limit is set, so that thread is needed from the start. */
  timed: 'TUNELET_TIMED',
} as const;
/** For Python: `trainable.style`. */
export const STYLE_VARIABLE = 'TUNELET_STYLE';
export const HOST_PROTOCOL_VERSION = 1;
export const MAX_AHEAD = 63;
export const MAX_RESULT_BYTES = 1024 * 1024;
/**
 * Written last into `rescueDir` when a host saves because its socket has closed: `{"iteration": N, "result": REPLY}`,
 * with the `result` reply of that step, which the runner may never have received.
 */
export const RESCUE_FILE = '.tunelet-rescue.json';

export interface TrialContext {
  /** The Trial's name. */
  trialId: string;
  seed: number;
  /** It exists, and becomes the working directory before `setup`. */
  logDir: string;
  sharedDir: string;
}

export interface Start {
  type: 'start';
  /**
   * JSON text in Python's dialect: a float is written `1.0`, and `NaN`, `Infinity` and `-Infinity` may appear without
   * quotes.
   */
  config: string;
  /** Under `AfterLoad`: set up with this config, load, then reset to `config`. */
  donorConfig?: string;
  context: TrialContext;
  /** Set for this trial, and undone before the next. `defaults` apply only where the process has no such variable. */
  env: Record<string, string>;
  defaults: Record<string, string>;
  restore?: { dir: string; iteration: number; totalSeconds: number };
  /** Where to save if the socket closes after a step that has no checkpoint. The host creates the folder. */
  rescueDir?: string;
  /** For an Optuna objective, whose parameters are not in `config`. */
  optuna?: {
    /** By whole name. A number outside the range of its `suggest_*` call is mirrored into it, unless it is in `chosen`. */
    values: Record<string, unknown>;
    chosen: string[];
    objectives: { metric: string; mode: 'min' | 'max' }[];
    hasScheduler: boolean;
  };
}

/**
 * - `start` gets `ok`. A second `start` reuses the process: a function is called again, and a class gets `resetConfig`
 *   and answers `declined` (then cleans up and exits) unless that returns true.
 * - `step` gets `result`, or `finished` when a function has returned nothing more. A class whose steps are shorter than
 *   a round trip may take up to `ahead` further steps without a request, announcing each with `more`, but none after a
 *   result that is done, wants a save or contains a non-finite number. The next `step` then only collects that result.
 *   An Optuna objective may answer `suggested` or `attribute` first, and then waits for another `step`. `prune` tells it
 *   that the scheduler has stopped it.
 * - `save` gets `saved`. The folder exists. The host makes what it wrote readable and deletable by any user.
 * - `export` gets `ok`. The folder exists.
 * - `end` gets `ok`. The trial is over: a function is unwound from its report, and output is flushed.
 * - `exit` gets no answer. The host runs `cleanup`, once, and exits.
 */
export type HostRequest =
  | Start
  | { type: 'step'; ahead?: number; prune?: boolean }
  | { type: 'save'; dir: string }
  | { type: 'export'; dir: string }
  | { type: 'end' }
  | { type: 'exit' };

export const hostReplySchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('hello'), version: z.int(), id: z.string() }),
  z.object({
    type: z.literal('loaded'),
    kind: z.enum(['class', 'function', 'command']),
    /** True for a function or a command, which show it only by offering a checkpoint. */
    canSave: z.boolean(),
    canReset: z.boolean(),
    canExport: z.boolean(),
  }),
  z.object({ type: z.literal('ok') }),
  z.object({ type: z.literal('declined') }),
  z.object({
    type: z.literal('result'),
    /** As the trainable gave them, perhaps nested. A non-finite number is `{"$float": "nan" | "inf" | "-inf"}`. */
    metrics: z.record(z.string(), z.unknown()),
    /** The time inside the step. */
    seconds: z.number().min(0),
    /** The trainable called `stop()`, or a function returned this result. The runner reads `metrics.done` itself. */
    done: z.boolean().optional(),
    /** A function or a command offers a checkpoint with this result, or a class set `should_checkpoint`. */
    wantsSave: z.boolean().optional(),
    /** A command that has never printed `tunelet:ready`, so it keeps running and offers no checkpoint. */
    plain: z.boolean().optional(),
    /** The next step has already begun. */
    more: z.boolean().optional(),
    /** A function can save at this result, and does not ask to. */
    offersSave: z.boolean().optional(),
    /** No scheduler may decide on this result. */
    undecidable: z.boolean().optional(),
  }),
  z.object({ type: z.literal('suggested'), distribution: z.record(z.string(), z.unknown()), value: z.unknown() }),
  z.object({ type: z.literal('attribute'), name: z.string(), value: z.unknown() }),
  z.object({
    type: z.literal('finished'),
    /** What a command printed after its last iteration. They do not count as another iteration. */
    metrics: z.record(z.string(), z.unknown()).optional(),
    /** For a command that never gave the objective: the lines that mention it, and how to read them. */
    hint: z.string().optional(),
    /** An Optuna objective raised TrialPruned, with this text. */
    pruned: z.string().optional(),
  }),
  /** `empty`: nothing was written or returned, or no checkpoint was offered with the latest result. */
  z.object({ type: z.literal('saved'), empty: z.boolean() }),
  z.object({
    type: z.literal('failed'),
    /** `load`: importing or finding the trainable. `result`: not an object, or over the limit. `call`: it threw. */
    stage: z.enum(['load', 'result', 'call', 'reconfigure']),
    /** One line, such as `ValueError: no such layer`. */
    message: z.string(),
    traceback: z.string().optional(),
    /** An errno name such as `ENOSPC`, when the error had one. */
    code: z.string().optional(),
  }),
]);
export type HostReply = z.output<typeof hostReplySchema>;
