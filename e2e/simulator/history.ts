import type { Parameter, Values } from '../../operator/api/parameter.ts';
import type { Spec } from '../../operator/api/spec.ts';
import type { DecisionPoints } from '../../trial-runner/protocol/orders.ts';
import type { Step } from './runner/trainable.ts';

/** One step that a trainable really took, whether or not the engine was ever told. */
export interface Result {
  trial: number;
  parameters: Values;
  /** The weights after it: every step up to this one, a donor's included. */
  steps: Step[];
  time: number;
  by: AttemptTruth;
}

/** How one attempt really went. */
export interface AttemptTruth {
  trial: number;
  attempt: number;
  /** The weights after its last step. */
  steps: Step[];
  /** The iteration that it started from. */
  resumedAt?: number;
  /** Its function or command ran to its own end. */
  exited?: boolean;
  /** After this many steps its command had used the budget, and was left to run. */
  ranOnAfter?: number;
  /** Its command's saves took too long for it to save in case it exits. */
  savesTooSlowly?: boolean;
  /** The engine has stored its final report. */
  acknowledged?: boolean;
  /** Why it did not end between two steps: a fault, or a stage that outlasted its grace period. */
  cutShort?: 'kill' | 'crash' | 'drop' | { stage?: string; milliseconds: number; longestStepMs: number };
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
  readonly spaceEdits: { time: number; parameters: Parameter[] }[] = [];
  /** When each trial's Trial was first stored. */
  readonly createdAt = new Map<number, number>();
  readonly results: Result[] = [];
  readonly attempts: AttemptTruth[] = [];
  /** Under `onGoal: Finish`: the trials whose stored value met the goal before the engine had ordered them to stop. */
  readonly finishers = new Map<number, { exploits: number }>();
  readonly orderedToStop = new Set<number>();
  /** Each only as it was first seen. */
  readonly decisions = new Map<string, Decision>();
  /** When each mark was first stored, and its trial had passed all before it, by `trial/iteration`. */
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
  /** The reasons with which groups of pods have ended. */
  readonly groupEnds = new Set<string>();
  /** A user's requests to retry all failed trials or `only` one, each with the attempts that were stored as failed. */
  readonly requests: { only?: number; failedAttempts: Map<number, number> }[] = [];
  /** One entry each time a failed trial was given a new attempt. */
  readonly retried: number[] = [];
  templateEdits = 0;
  /** Some trial has used up its retries, or has met a template that cannot load it. */
  lostATrial = false;
  /** Which interruptions have landed in which stages, such as `drain in save`. */
  readonly interruptions = new Set<string>();
  /** The attempts that take a slot now. */
  running = 0;
  /** Pods that were given up with their node. Their attempts may train on, and take no slot of the experiment. */
  readonly givenUp: { lead: { running: unknown[] } }[] = [];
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
