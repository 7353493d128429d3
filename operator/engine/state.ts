import type { Schedule } from '../../trial-runner/protocol/notices.ts';
import type { Settings, Task } from '../../trial-runner/protocol/orders.ts';
import type { ExperimentStatus } from '../api/experiment.ts';
import type { Algorithm, Spec } from '../api/spec.ts';
import type { TrialSpec, TrialStatus } from '../api/trial.ts';
import type { Scheduler } from '../schedulers/contract.ts';
import type { Observation } from '../search/contract.ts';
import type { Cause, Command, Snapshot, WorkerPlan } from './contract.ts';

/** What matters of one write of a Trial. */
export interface Written {
  version: number;
  spec: TrialSpec;
  /** The attempt that the status describes, which may lag behind the spec's. */
  attempt: number;
  checkpoints?: TrialStatus['checkpoints'];
}

/** A Trial as the engine wants it stored. Nested values are replaced, never changed, so a shallow copy is a snapshot. */
export interface TrialRecord {
  name: string;
  spec: TrialSpec;
  status: TrialStatus;
  /** Rises with each change. */
  version: number;
  /** Absent until the Trial exists. */
  stored?: Written;
  saving?: Written;
  /** Some checkpoint has left `status.checkpoints`. */
  trimmed: boolean;
  /** Where the current attempt runs. */
  hold?: Hold;
  /** The latest report that was taken in. */
  sequence: number;
  canSave?: boolean;
  /** Attempts in a row that ended badly without a step, and the time before which the next may not start. */
  setbacks: number;
  notBefore: number;
  /** How long it last waited for a full or read-only volume. */
  volumeWaitMs?: number;
}

export interface Halt {
  mode: 'pause' | 'stop' | 'drop';
  reason: string;
}

/** One attempt on one worker. It takes a slot until it ends, and is kept until its outcome is stored. */
export interface Hold {
  trial: number;
  attempt: number;
  worker: Worker;
  /** The record's version that must be stored before the runner may forget this attempt. */
  endedAt?: number;
  halt?: Halt;
  /** When it began to keep its slot without a verdict. */
  heldSince?: number;
  /** What the current connection has been told. */
  sent: { assign: boolean; judged: number; halt?: Halt['mode'] };
}

export interface Worker {
  name: string;
  plan: WorkerPlan;
  /** `unheard` was there before this engine, and may hold work that only its `hello` can tell of. */
  link: 'starting' | 'unheard' | 'connected' | 'disconnected' | 'ended';
  draining: boolean;
  /** `stopWorker` has been issued. */
  stopping: boolean;
  holds: Map<string, Hold>;
  /** The latest attempts acknowledged on this connection, so that a late report does not bring one back. */
  acked: string[];
  madeAt: number;
  idleSince?: number;
  cause?: Cause;
  imageID?: string;
  /** Trials that ran here before the image was known. */
  imageless: Set<TrialRecord>;
  settings?: Settings;
}

/** A task in progress. There is one at a time. */
export interface Chore {
  id: string;
  task: Task;
  worker: Worker;
  sent: boolean;
}

export interface Ending {
  phase: 'Succeeded' | 'Failed';
  cause: Cause;
  /** All is stored and tidied, so the phase may be shown. */
  final: boolean;
}

export interface State {
  readonly identity: { name: string; namespace: string; uid: string };
  readonly root: string;
  readonly durable: boolean;
  readonly sidecarImage?: string;
  readonly progressMs: number;
  readonly search: { algorithm: Algorithm; seed: number };
  readonly sources: Snapshot['sources'];
  readonly prior: Observation[];
  now: number;
  wakeAt: number;
  commands: Command[];

  spec: Spec;
  generation: number;
  settings: Settings;
  revision: string;
  scheduler?: Scheduler;
  schedule?: Schedule;
  planned: number;

  /** By number. `null` is a deleted Trial, and a hole is one that has not been made. */
  trials: (TrialRecord | null | undefined)[];
  /** Every trial numbered below this is stored or deleted. */
  created: number;
  /** The trials that have not ended. */
  open: Set<TrialRecord>;
  /** When each trial with unstored changes is to be written. */
  due: Map<TrialRecord, number>;
  writing: Set<TrialRecord>;
  suggesting: Set<number>;
  /** The first number for which the search had nothing. */
  exhaustedAt: number;
  /** The latest trial was so short that making the next one ahead of time pays. */
  brisk: boolean;
  /** Something that a verdict may depend on has changed. */
  rejudge: boolean;
  /** An ended trial may have room to go on. */
  review: boolean;

  workers: Map<string, Worker>;
  chore?: Chore;
  choresBegun: number;
  /** The trials that may have checkpoints on the volume that are no longer needed. */
  unpruned: Set<TrialRecord>;
  /** Set once pruning has failed, to the time of the next try. */
  pruneAfter: number;
  prepared: boolean;
  /** The checkpoint whose export was tried, and whether that worked. */
  exported?: { checkpoint: string; ok: boolean };

  failures: { total: number; run: number; forgiven: number; last?: TrialRecord; fatal?: TrialRecord };
  goalReached: boolean;
  ending?: Ending;
  clock: { seconds: number; since?: number };
  startTime?: string;

  obstacles: Map<string, Cause & { blocks: boolean }>;
  warnings: Map<string, string>;
  announced: Set<string>;
  images: Set<string>;
  status: { stored?: ExperimentStatus; saving?: ExperimentStatus; changed: boolean; savedAt: number };
}

export function wake(state: State, time: number): void {
  state.wakeAt = Math.min(state.wakeAt, time);
}

/** Whether `time` has come. If not, the engine asks to be woken then. */
export function hasCome(state: State, time: number): boolean {
  if (time > state.now) wake(state, time);
  return time <= state.now;
}

/** Whether the current attempt is stored, and may therefore be acted on. */
export function isAttemptStored(record: TrialRecord): boolean {
  return record.stored?.attempt === record.spec.attempt;
}

export function timestamp(state: State): string {
  return new Date(state.now).toISOString();
}

export function records(state: State): TrialRecord[] {
  return state.trials.filter((record) => !!record);
}
