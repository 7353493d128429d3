import type { Parameter, Values } from '../api/parameter.ts';
import type { SchedulerKind } from '../api/scheduler.ts';
import type { Algorithm, Objective } from '../api/spec.ts';
import type { Plan, Situation } from './forecast/contract.ts';
import type { Pb2Request } from './pb2.ts';
import type { RandomState } from './random-source.ts';

/** What a search knows of one trial. Plain data: it crosses to a worker thread. */
export interface Observation {
  parameters: Values;
  /** `running` covers pending trials too. `stopped` covers paused ones. `failed` covers divergence. */
  state: 'running' | 'complete' | 'stopped' | 'failed';
  /** One finite value for each objective, as reported (not negated). For `running` and `stopped`, the latest. */
  values?: number[];
  iteration: number;
  /** The first objective at the scheduler's rungs, in rising order of iteration. */
  rungs?: { iteration: number; value: number }[];
  /** The seconds that one of its iterations takes. Given only under `scheduler.auto`. */
  pace?: number;
}

/** What to suggest for, apart from the trials so far. */
export interface SearchSettings {
  algorithm: Algorithm;
  seed: number;
  /** The trial to suggest for. */
  number: number;
  parameters: Parameter[];
  objectives: Objective[];
  /** Trial `i` takes `initial[i]`, and the algorithm fills in what it leaves out. */
  initial: Values[];
  /**
   * Set once a trial's number no longer says what it runs, as after an edit of the space. Then `initial` is empty, and
   * every algorithm is sent the history. `given` is for this trial, and `skipped` earlier trials were not sampled.
   */
  edited?: { given?: Values; skipped: number };
  trials?: number;
  iterations?: number;
  scheduler?: SchedulerKind;
}

/** The answer is a pure function of this request. */
export interface SuggestRequest extends SearchSettings {
  /** This experiment's trials by rising number. Empty when the algorithm does not learn. */
  history: Observation[];
  /** Trials of the experiments in `search.warmStart`, whose spaces may differ. */
  prior: Observation[];
}

/** A trial that is new or has changed. `null` is one that was deleted. */
export interface HistoryChange {
  trial: number;
  observation: Observation | null;
}

/** A whole history as changes. The trials are numbered from 0. */
export function asChanges(observations: Observation[]): HistoryChange[] {
  return observations.map((observation, trial) => ({ trial, observation }));
}

/** The parameters of a new trial. */
export interface NewTrialRequest extends SearchSettings {
  kind: 'newTrial';
  /** Since the previous request to the same `Search`. Empty when the algorithm does not learn. */
  changes: HistoryChange[];
  /** Given once, with the first request. */
  prior?: Observation[];
}

/** The parameters of a PB2 member after an exploit. */
export interface ExploreRequest extends Omit<Pb2Request, 'random'> {
  kind: 'explore';
  random: RandomState;
}

/** What `scheduler.auto` does next. A new trial would have the number `number`. */
export interface PlanRequest extends Omit<NewTrialRequest, 'kind'> {
  kind: 'plan';
  situation: Situation;
}

/** What the engine asks of its experiment's `Search`. Requests reach it in the order in which they were made. */
export type SearchRequest = NewTrialRequest | ExploreRequest | PlanRequest;

/** A `Plan` for a `PlanRequest`, and otherwise the parameters. Undefined once a grid is used up. */
export type Answer = Values | Plan | undefined;
