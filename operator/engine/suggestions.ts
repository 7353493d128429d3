import { schedulerKind } from '../api/scheduler.ts';
import type { Spec } from '../api/spec.ts';
import type { Trial, TrialSpec, TrialStatus } from '../api/trial.ts';
import type { Observation } from '../search/contract.ts';
import { learns } from '../search/index.ts';
import type { Input, Snapshot } from './contract.ts';
import type { State } from './state.ts';
import { addTrial } from './transitions.ts';

/** One past the number of the last trial that may be made. */
function limitOf(state: State): number {
  return Math.min(state.planned, state.exhaustedAt);
}

/** Whether every trial that will ever be made exists. */
export function isComplete(state: State): boolean {
  return state.created >= limitOf(state);
}

/** Asks for the parameters of up to `count` further trials. An algorithm that learns is asked for one at a time. */
export function makeTrials(state: State, count: number): void {
  const learning = learns(state.search.algorithm);
  let left = learning ? Math.min(count, 1 - state.suggesting.size) : count;
  for (let number = state.created; left > 0 && number < limitOf(state); number++) {
    if (state.trials[number] !== undefined || state.suggesting.has(number)) continue;
    left--;
    const first = state.schedule?.[0];
    if (first) addTrial(state, number, first.parameters);
    else ask(state, number, learning);
  }
}

function ask(state: State, number: number, learning: boolean): void {
  const { spec } = state;
  state.suggesting.add(number);
  const request = {
    kind: 'newTrial' as const,
    ...state.search,
    number,
    parameters: spec.parameters,
    objectives: spec.objectives,
    initial: spec.search.initial ?? [],
    trials: spec.budget.trials,
    iterations: spec.budget.iterations,
    scheduler: schedulerKind(spec.scheduler),
    changes: learning
      ? state.trials.flatMap((r, trial) =>
          r === undefined ? [] : [{ trial, observation: r && observe(r.spec, r.status) }],
        )
      : [],
    prior: learning ? state.prior : [],
  };
  state.commands.push({ type: 'suggest', id: number, request });
}

export function suggested(state: State, { id: trial, values, error }: Extract<Input, { type: 'suggested' }>): void {
  if (!state.suggesting.delete(trial) || state.ending || state.trials[trial] !== undefined) return;
  state.rejudge = true;
  if (error !== undefined)
    state.ending = { phase: 'Failed', cause: { reason: 'SearchFailed', message: error }, final: false };
  else if (values === undefined) state.exhaustedAt = Math.min(state.exhaustedAt, trial);
  else addTrial(state, trial, values);
}

const OBSERVED_STATE = {
  Pending: 'running',
  Running: 'running',
  Paused: 'stopped',
  Stopped: 'stopped',
  Succeeded: 'complete',
  Failed: 'failed',
} as const;

function observe(spec: TrialSpec, status: TrialStatus): Observation {
  return {
    parameters: spec.parameters,
    state: OBSERVED_STATE[status.phase],
    values: status.values ?? (status.value === undefined ? undefined : [status.value]),
    iteration: status.iteration,
    rungs: status.marks?.flatMap(({ iteration, value }) => (value === undefined ? [] : [{ iteration, value }])),
  };
}

/** What the experiments in `search.warmStart` found, in terms of this experiment's objectives. */
export function priorOf(spec: Spec, sources: Snapshot['sources']): Observation[] {
  const named = sources.filter(({ experiment }) => spec.search.warmStart?.includes(experiment.metadata.name));
  return named.flatMap(({ experiment, trials }) =>
    trials.flatMap(({ spec: trialSpec, status }: Trial): Observation[] => {
      if (!status || status.phase === 'Pending' || status.phase === 'Running') return [];
      const seen = observe(trialSpec, status);
      if (seen.state === 'failed') return [{ ...seen, values: undefined, rungs: undefined }];
      const places = spec.objectives.map(({ metric }) =>
        (experiment.spec.objectives ?? []).findIndex((o) => o.metric === metric),
      );
      const values = spec.objectives.flatMap(
        ({ metric }, i) => seen.values?.[places[i] ?? -1] ?? status.metrics?.[metric] ?? [],
      );
      if (values.length < spec.objectives.length) return [];
      return [{ ...seen, values, rungs: places[0] === 0 ? seen.rungs : undefined }];
    }),
  );
}
