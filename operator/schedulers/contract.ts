import type { Values } from '../api/parameter.ts';
import type { Spec } from '../api/spec.ts';
import type { Mark, TrialSpec, TrialStatus } from '../api/trial.ts';

export interface Member {
  readonly name: string;
  readonly spec: TrialSpec;
  readonly status: TrialStatus;
}

/** The whole experiment at one moment. */
export interface Field {
  /** By rising number, without the deleted. */
  members: readonly Member[];
  /** Every trial numbered below this has been made. */
  made: number;
  /** No further trial will be made. */
  complete: boolean;
  /** Every slot is taken. */
  full: boolean;
  /** Whether the member could train now, if only it had a slot. */
  isQueued(member: Member): boolean;
}

export type Verdict =
  | { kind: 'proceed' }
  /** Not decided yet. The trial keeps its slot for as long as no other needs it. */
  | { kind: 'hold' }
  /** Not decided yet, and the trial gives up its slot. */
  | { kind: 'pause' }
  | { kind: 'stop'; reason: string }
  | { kind: 'exploit'; donor: Member; mark: Mark; parameters: Values };

/** Where a trial asks for a verdict: at the listed iterations, and at multiples of `every` from `from` on. */
export interface Pace {
  at?: number[];
  every?: number;
  from?: number;
  checkpoint: boolean;
  barrier: boolean;
  /** Judge by the latest value, even under `scope: best`. */
  latest?: boolean;
}

export interface Scheduler {
  pace(trial: number): Pace;
  /**
   * A verdict for a member at a decision point, or for one that diverged in a population (then `mark` is absent).
   * It is asked again whenever the field changes, until it decides. It depends on nothing but its arguments, so a new
   * leader decides as the old one did.
   */
  judge(member: Member, mark: Mark | undefined, field: Field): Verdict;
}

/** The parameters in force from each iteration on. */
export type Schedule = { iteration: number; parameters: Values }[];

export interface Setting {
  spec: Spec;
  seed: number;
  /** What `replay` follows. */
  schedule: Schedule;
}

export const PROCEED: Verdict = { kind: 'proceed' };
export const HOLD: Verdict = { kind: 'hold' };
export const PAUSE: Verdict = { kind: 'pause' };
export const OUTPERFORMED: Verdict = { kind: 'stop', reason: 'Outperformed' };
