import type { Reason } from '../../reasons/table.ts';
import type { Values } from '../api/parameter.ts';
import type { SchedulerKind, SchedulerSpec } from '../api/scheduler.ts';
import type { Spec } from '../api/spec.ts';
import type { Mark, TrialSpec, TrialStatus } from '../api/trial.ts';
import type { ExploreRequest } from '../search/contract.ts';

/** One trial at one moment. It never changes: a change makes a new one. */
export interface TrialView {
  readonly name: string;
  readonly spec: Readonly<TrialSpec>;
  readonly status: Readonly<TrialStatus>;
}

/** The whole experiment at one moment. */
export interface ExperimentView {
  /** `budget.iterations` as it is now. */
  iterations: number | undefined;
  /** Every trial numbered below this has been created. */
  created: number;
  /** No further trial will be created. */
  allCreated: boolean;
  allSlotsTaken: boolean;
  /** By rising number, without the deleted. It reads every trial, so only a population should call it. */
  trials(): readonly TrialView[];
  /** Whether the trial could train now, if it had a slot. */
  isQueued(trial: TrialView): boolean;
}

/** The checkpoint that an exploit copies: the donor's, at one of its decision points. */
export interface Donation {
  donor: TrialView;
  mark: Mark;
}

export type Decision =
  | { kind: 'continue' }
  /** Not decided yet. The trial keeps its slot for as long as no other needs it. */
  | { kind: 'wait' }
  /** Not decided yet, and the trial frees its slot. */
  | { kind: 'pause' }
  | { kind: 'stop'; reason: Reason<'stopped' | 'diverged'>; message?: string }
  | ({ kind: 'exploit'; parameters: Values } & Donation)
  /** An exploit whose parameters come from fitting a model, which is done in the search's thread. */
  | ({ kind: 'explore'; request: ExploreRequest } & Donation);

export const CONTINUE: Decision = { kind: 'continue' };
export const WAIT: Decision = { kind: 'wait' };
export const PAUSE: Decision = { kind: 'pause' };

/** Where a trial asks for a decision: at the listed iterations, and at multiples of `every` from `from` on. */
export interface DecisionPoints {
  at?: number[];
  every?: number;
  from?: number;
  /** The trial saves a checkpoint there first. */
  checkpoint: boolean;
  /** It does so if it can, so that it may be paused. */
  checkpointIfPossible?: boolean;
  /** The trial waits for the decision however long it takes. */
  barrier: boolean;
  /** Compare the latest value, even under `scope: best`. */
  latest?: boolean;
}

/**
 * A decision must follow from the trials as they are now, never from the order of calls, so that a new leader decides
 * as the old one did.
 */
export interface Scheduler {
  decisionPoints(trial: number): DecisionPoints;
  /**
   * For a trial at a decision point, or for a member of a population that needs a donor (then `mark` is absent). After `wait` or
   * `pause` it is asked again. A scheduler with the trait `plans` has none.
   */
  decide?(trial: TrialView, mark: Mark | undefined, experiment: ExperimentView): Decision;
  /** Called for every change of a trial, to keep indexes. One side is absent for a new or a deleted trial. */
  update?(before: TrialView | undefined, after: TrialView | undefined): void;
  /** The trials without a slot that need not wait any longer. Without it, every one is asked about at each decision. */
  reconsider?(experiment: ExperimentView): Iterable<number>;
}

/** The parameters in force from each iteration on. */
export type Schedule = { iteration: number; parameters: Values }[];

/** What a scheduler is created with. None of it changes while the experiment runs. */
/** `parameters` follows the edits of the spec, so read it for each decision. */
export interface SchedulerSetup extends Pick<Spec, 'objectives' | 'parameters'> {
  seed: number;
  /** `budget.iterations` when the experiment started. */
  initialIterations: number | undefined;
  /** The schedule to replay. It has been read before the first trial starts. */
  schedule(): Schedule;
}

export type OptionsOf<Kind extends SchedulerKind> = NonNullable<SchedulerSpec[Kind]>;
