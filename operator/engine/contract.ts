import type { Cause } from '../../reasons/table.ts';
import type { Notice, Report } from '../../trial-runner/protocol/notices.ts';
import type { Order } from '../../trial-runner/protocol/orders.ts';
import type { Boot } from '../../trial-runner/protocol/pod.ts';
import type { Experiment, ExperimentStatus } from '../api/experiment.ts';
import type { Spec } from '../api/spec.ts';
import type { Trial, TrialSpec, TrialStatus } from '../api/trial.ts';
import type { Answer, SearchRequest } from '../search/contract.ts';

// A driver creates an Engine from a Snapshot, gives it each stored Trial with `loadTrial`, in any order, and calls
// `start` with the existing workers. Then it feeds it Inputs with `handle(input, now)`, and carries out what
// `decide(now)` returns. It calls `decide` after each batch of inputs, and at `wakeAt`. Times are epoch milliseconds,
// from a `SteadyClock`.

/** `trials` and `task` workers run the user's image. A `helper` has only the sidecar and the volume. */
type Role = 'trials' | 'task' | 'helper';

/** What a driver keeps with each worker, in its pod's annotation, and gives back to a later engine. */
export interface WorkerPlan {
  role: Role;
  slots: number;
  /** It runs one attempt only. */
  single: boolean;
  /** A hash of the `template` and `workers` that it was created from. */
  revision: string;
  /** The attempts that it was created with. */
  attempts: { trial: number; attempt: number }[];
}

/** A worker that was there before this engine. */
export interface ExistingWorker {
  name: string;
  plan: WorkerPlan;
  /** Its sidecar has run, so it may have attempts that only its `hello` reveals. */
  started: boolean;
}

export interface Snapshot {
  /** Valid, with a `uid`. */
  experiment: Experiment;
  /** The experiment's folder as trials see it, and whether it outlives a worker. */
  root: string;
  durable: boolean;
  /** How long a trial's progress may wait to be written, when not the default of five seconds. */
  progressMs?: number;
  /** Shown in the status, so that the command line can create a helper pod. */
  sidecarImage?: string;
  /** The GPUs that one worker has. */
  gpusPerWorker?: number;
  /** Used when the spec and the status have no seed. */
  freshSeed: number;
  /** The experiments that `search.warmStart` and `scheduler.replay` name. */
  sources: { experiment: Experiment; trials: Trial[] }[];
}

export type Input =
  /** `annotations` are those that were stored with `spec`. If absent, they have not changed. */
  | { type: 'specChanged'; spec: Spec; generation: number; annotations?: Record<string, string> }
  /** The GPUs of one worker may have changed. */
  | { type: 'gpusChanged'; perWorker: number }
  | { type: 'trialDeleted'; trial: number }
  /** The write of that `saveTrial` or `saveStatus` is stored. A driver retries a write until it is. */
  | { type: 'trialSaved'; trial: number }
  | { type: 'statusSaved' }
  /** `answer` is absent, with no `error`, when the search has no parameters left. */
  | { type: 'suggested'; id: number; answer?: Answer; error?: string }
  /** Orders reach a worker between its `hello` and `disconnected`. Those in flight at a disconnection may be lost. */
  | { type: 'notice'; worker: string; notice: Notice }
  | { type: 'disconnected'; worker: string }
  /** `cause`: why it cannot be created or started; absent once that is fixed. */
  | { type: 'workerState'; worker: string; cause?: Cause; imageID?: string }
  /**
   * It will run nothing more. `reports` come from its termination message. `crash` is set when its trials caused
   * that, which uses a retry; otherwise `cause` names the disruption. The engine answers with `stopWorker` once all is stored.
   */
  | { type: 'workerEnded'; worker: string; reports: Report[]; cause: Cause; crash: boolean }
  /** It no longer exists, or is past its deletion deadline. Without an earlier `workerEnded`, this is a disruption. */
  | { type: 'workerGone'; worker: string }
  /** A cause that the driver sees and the engine cannot, shown as `Stalled`. `blocks` prevents new workers. */
  | { type: 'stall'; key: string; cause?: Cause; blocks?: boolean }
  | { type: 'warning'; cause: Cause };

export type Command =
  /** Create the Trial if it is new, write `spec` if it differs from the stored one, then `status` if given. One at a time for each trial. */
  | { type: 'saveTrial'; trial: number; name: string; spec: TrialSpec; status?: TrialStatus }
  /** One at a time. */
  | { type: 'saveStatus'; status: ExperimentStatus }
  /** Pass it to this engine's own `Search`, and answer with `suggested`. */
  | { type: 'suggest'; id: number; request: SearchRequest }
  /** Keep trying until it exists, or until `stopWorker`. */
  | { type: 'startWorker'; worker: string; plan: WorkerPlan; boot: Boot; trialName?: string }
  /** Delete it, and answer with `workerGone`. */
  | { type: 'stopWorker'; worker: string }
  | { type: 'send'; worker: string; order: Order }
  /** A Kubernetes Event on the Experiment, or a line of progress. */
  | { type: 'event'; level: 'Normal' | 'Warning'; cause: Cause };
