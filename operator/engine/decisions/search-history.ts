import type { Spec } from '../../api/spec.ts';
import { earnedMarks, hasEnded } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { HistoryChange, Observation } from '../../search/contract.ts';
import { observedValues } from '../../search/discovery/observed.ts';
import type { Snapshot } from '../contract.ts';
import type { TrialIndex } from '../trials/table.ts';

const OBSERVED_STATE = {
  Pending: 'running',
  Running: 'running',
  Paused: 'stopped',
  Stopped: 'stopped',
  Succeeded: 'complete',
  Failed: 'failed',
} as const;

function observationOf({ spec, status }: Omit<TrialView, 'name'>): Observation {
  const asked = status.parameters && observedValues(spec.parameters, status.parameters, status.space ?? []);
  return {
    // A running Optuna objective may yet ask for the rest of what it was offered.
    parameters: asked ? { ...(!hasEnded(status.phase) && spec.parameters), ...asked } : spec.parameters,
    // An objective that prunes itself rejects its parameters, and the search has to avoid them.
    state: status.reason === 'Pruned' ? 'failed' : OBSERVED_STATE[status.phase],
    values: status.values ?? (status.value === undefined ? undefined : [status.value]),
    iteration: status.iteration,
    rungs: earnedMarks(status)?.flatMap(({ iteration, value }) => (value === undefined ? [] : [{ iteration, value }])),
  };
}

/** What the search has not been sent yet. */
export class HistoryChanges implements TrialIndex {
  readonly #changes = new Map<number, Observation | null>();
  readonly #paceOf?: (trial: TrialView) => number | undefined;

  constructor(paceOf?: (trial: TrialView) => number | undefined) {
    this.#paceOf = paceOf;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    const observation = after && { ...observationOf(after), ...(this.#paceOf && { pace: this.#paceOf(after) }) };
    this.#changes.set((after ?? (before as TrialView)).spec.number, observation ?? null);
  }

  take(): HistoryChange[] {
    const changes = [...this.#changes].map(([trial, observation]) => ({ trial, observation }));
    this.#changes.clear();
    return changes.sort((a, b) => a.trial - b.trial);
  }
}

/** What the experiments in `search.warmStart` found, in terms of this experiment's objectives. */
export function priorOf(spec: Spec, sources: Snapshot['sources']): Observation[] {
  const named = sources.filter(({ experiment }) => spec.search.warmStart?.includes(experiment.metadata.name));
  return named.flatMap(({ experiment, trials }) => {
    const theirs = experiment.spec.objectives ?? [];
    const positions = spec.objectives.map(({ metric }) => theirs.findIndex((other) => other.metric === metric));
    return trials.flatMap(({ spec: trialSpec, status }): Observation[] => {
      if (!status || status.phase === 'Pending' || status.phase === 'Running') return [];
      // This experiment's ranges may differ, so only the values that a trial really used mean something here.
      const observation = observationOf({ spec: trialSpec, status: { ...status, space: undefined } });
      if (status.phase === 'Failed') return [{ ...observation, values: undefined, rungs: undefined }];
      const values = spec.objectives.flatMap(
        ({ metric }, i) => observation.values?.[positions[i] ?? -1] ?? status.metrics?.[metric] ?? [],
      );
      if (values.length < spec.objectives.length) return [];
      return [{ ...observation, values, rungs: positions[0] === 0 ? observation.rungs : undefined }];
    });
  });
}
