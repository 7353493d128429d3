// The report's page uses this file too, so it imports only types.
import type { Values } from './parameter.ts';
import type { Objective } from './spec.ts';
import type { Trial, TrialStatus } from './trial.ts';

/** A value times this is a score, for which higher is better. */
export function signOf(objective: Pick<Objective, 'mode'> | undefined): 1 | -1 {
  return objective?.mode === 'min' ? -1 : 1;
}

export function meetsGoal(objective: Objective | undefined, value: number | undefined): boolean {
  return value !== undefined && objective?.goal !== undefined && signOf(objective) * (value - objective.goal) >= 0;
}

/** The value that may make a trial the best. A failed trial's last value does not count, but a peak that it reached does. */
export function countedValue(status: Pick<TrialStatus, 'phase' | 'value' | 'peak'> | undefined): number | undefined {
  return status?.phase === 'Failed' && !status.peak ? undefined : status?.value;
}

/** The parameters that scored the trial's value. A peak keeps its own through later exploits. */
export function scoredParameters({ spec, status }: Pick<Trial, 'spec' | 'status'>): Values {
  return status?.peak?.parameters ?? status?.parameters ?? spec.parameters;
}

export interface Scored {
  /** The trial's number. */
  trial: number;
  score: number;
}

/** Orders the best first. Ties go to the earlier trial, so every reader gets the same order. */
export function bestFirst(a: Scored, b: Scored): number {
  if (a.score === b.score) return a.trial - b.trial;
  return a.score > b.score ? -1 : 1;
}
