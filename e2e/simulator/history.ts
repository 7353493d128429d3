import type { Values } from '../../operator/api/parameter.ts';
import type { Spec } from '../../operator/api/spec.ts';
import type { DecisionPoints } from '../../trial-runner/protocol/orders.ts';

/** One step that a trainable really took, whether or not the engine was ever told. */
export interface Result {
  trial: number;
  parameters: Values;
  /** One for each iteration up to this one, a donor's included. */
  scores: number[];
  time: number;
}

/** A scheduler's decision, as the engine's commands show it. */
export interface Decision {
  kind: 'continue' | 'stop';
  trial: number;
  /** For `continue`, the decision point. An order to stop names none, so this is the last one that the trial passed. */
  iteration: number;
  /** When it was first seen, which may be after it was made. */
  time: number;
  /** The number of Trials that had been created by then. */
  created: number;
}

/** What really happened in a run. The invariants compare the engine's work with this. */
export class History {
  readonly results: Result[] = [];
  /** Each only as it was first seen. */
  readonly decisions = new Map<string, Decision>();
  /** When each mark was first stored, by `trial/iteration`. */
  readonly marksStoredAt = new Map<string, number>();
  /** When the engine first gave each trial a final phase. A raised budget may resume it afterwards. */
  readonly finishedAt = new Map<number, number>();
  /** Those of every attempt that started. */
  readonly decisionPoints: { trial: number; points: DecisionPoints | undefined }[] = [];
  /** The trials that a user has deleted. One may exist again, if the count of created trials was not yet stored. */
  readonly deleted = new Set<number>();
  /** How often each trial's spec has been given a new `restore`. */
  readonly exploits = new Map<number, number>();
  /** One entry for each crash: its trial, or `any` for a pod that may have been given any trial. */
  readonly crashes: (number | 'any')[] = [];
  /** Which interruptions have landed in which stages, such as `drain in save`. */
  readonly interruptions = new Set<string>();
  /** The attempts that take a slot now. */
  running = 0;
  /** The highest `parallel` that has been asked for. */
  parallel = 0;
  /** One more than the highest number of any Trial so far. */
  created = 0;
  searchFailed = false;
  /** The search was asked for the parameters of an exploit. */
  explored = false;
  operatorRestarted = false;
  /** The spec from which the first stored status was worked out. */
  firstSpec?: Spec;
}
