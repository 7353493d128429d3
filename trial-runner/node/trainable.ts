// The types that users write against. A trainable is recognised by its methods, so none has to import them.

type Awaitable<T> = T | Promise<T>;

/** Nested objects are flattened with `/`. A truthy `done` ends the trial, and `should_checkpoint` asks for a save. */
export type Metrics = Record<string, unknown>;

export interface Context {
  /** The Trial's name. */
  readonly trialId: string;
  /** The iterations completed so far, including a donor's: 0 inside the first step. */
  readonly iteration: number;
  readonly seed: number;
  /** The trial's own folder and its working directory. It is the same in every attempt. */
  readonly logDir: string;
  /** The folder that `prepare` filled. */
  readonly sharedDir: string;
  /** Ends the trial with the result of the current iteration. */
  stop(): void;
}

/** A class is constructed with no arguments. `Saved` is what `saveCheckpoint` returns, or else the folder's path. */
export interface Trainable<Config = Record<string, unknown>, Saved = unknown> {
  setup?(config: Config, context: Context): Awaitable<void>;
  /** Trains one iteration. */
  step(): Awaitable<object>;
  /** Writes the state into `dir`, returns it as a value, or both. */
  saveCheckpoint?(dir: string): Awaitable<Saved> | Awaitable<void>;
  loadCheckpoint?(saved: Saved): Awaitable<void>;
  /** Takes a new config in place, and returns true if it did. The context from `setup` describes the new trial. */
  resetConfig?(config: Config): Awaitable<boolean>;
  exportModel?(dir: string): Awaitable<unknown>;
  cleanup?(): Awaitable<void>;
}

export interface ReportOptions<Saved> {
  /** The state as a value, or a function that acts as `saveCheckpoint` does. */
  checkpoint?: Saved | ((dir: string) => Awaitable<Saved> | Awaitable<void>);
}

export interface FunctionContext<Saved = unknown> extends Context {
  /** What the trial resumes from: the value that was saved, or else the folder. Undefined on a fresh start. */
  readonly checkpoint: Saved | undefined;
  /** Ends an iteration. Resolves when the next may begin, and rejects when the trial is over, so `finally` runs. */
  report(metrics: object, options?: ReportOptions<Saved>): Promise<void>;
}

/** Returns its metrics, or awaits `context.report` once an iteration. */
export type TrainableFunction<Config = Record<string, unknown>, Saved = unknown> = (
  config: Config,
  context: FunctionContext<Saved>,
) => Awaitable<object> | Awaitable<void>;
