import { modelDir } from '../../trial-runner/protocol/layout.ts';
import type { Best, ExperimentStatus } from '../api/experiment.ts';
import { STATUS_BOUNDS } from '../api/limits.ts';
import { countedValue } from '../api/objective.ts';
import { signOf } from '../schedulers/ranking.ts';
import { paretoFront } from '../search/pareto.ts';
import { records, type State, type TrialRecord } from './state.ts';

const counts = ({ status }: TrialRecord): boolean => countedValue(status) !== undefined;

export function bestRecord(state: State): TrialRecord | undefined {
  const sign = signOf(state.spec);
  let best: TrialRecord | undefined;
  for (const record of records(state).filter(counts)) {
    if (!best || sign * (record.status.value as number) > sign * (best.status.value as number)) best = record;
  }
  return best;
}

export function bestOf(state: State): Best | undefined {
  const record = bestRecord(state);
  if (record?.status.value === undefined) return undefined;
  const { value, checkpoint, logDir, peak } = record.status;
  const exported = state.exported?.ok && state.exported.checkpoint === checkpoint;
  return {
    trial: record.name,
    value,
    parameters: peak?.parameters ?? record.spec.parameters,
    checkpoint,
    logDir,
    model: exported ? modelDir(state.root) : undefined,
  };
}

export function frontOf(state: State): ExperimentStatus['front'] {
  const { objectives } = state.spec;
  if (objectives.length < 2) return undefined;
  const points = records(state).flatMap((record) =>
    counts(record) && record.status.values ? [{ trial: record.name, values: record.status.values }] : [],
  );
  const losses = points.map(({ values }) => values.map((value, i) => (objectives[i]?.mode === 'max' ? -value : value)));
  return paretoFront(losses, STATUS_BOUNDS.front).flatMap((index) => points[index] ?? []);
}
