import type { MeasurementName } from './measurements.ts';

/** A measurement, and which of its figures is meant when it has several. */
export type Source = [measurement: MeasurementName, figure?: string];

export interface Row {
  /** `--only` matches its start. */
  id: string;
  work: string;
  tunelet: Source;
  /** The ratio is Tunelet's median over the best run of any of these. */
  peers?: Source[];
  target: { ratio: number } | { atLeast: number } | { atMost: number };
}

const REUSED: Source[] = [['Ray, reuse_actors']];
const FRESH: Source[] = [['Ray, default']];
const RESULTS: Source[] = [['Ray results, default'], ['Ray results, buffered']];

function row(id: string, work: string, tunelet: Source, target: Row['target'], peers?: Source[]): Row {
  return { id, work, tunelet, target, peers };
}

export const ROWS: Row[] = [
  row('process-local', 'One-step trials/s, Process', ['local, Process'], { ratio: 10 }, REUSED),
  row('process-cluster', 'One-step trials/s, Process', ['cluster, Process'], { ratio: 2.5 }, REUSED),
  row('pod-local', 'One-step trials/s, Pod', ['local, Pod'], { ratio: 10 }, FRESH),
  row('pod-cluster', 'One-step trials/s, Pod', ['cluster, Pod'], { ratio: 10 }, FRESH),
  row('results-local', 'Results/s from 2 trials', ['local results'], { ratio: 20 }, RESULTS),
  row('results-cluster', 'Results/s from 2 trials', ['cluster results'], { ratio: 20 }, RESULTS),
  row('pbt', 'Share of slot time in step', ['cluster PBT'], { atLeast: 0.97 }, [['Ray PBT, reuse_actors']]),
  row('never', 'One-step trials/s, Never', ['one GPU', 'trials'], { ratio: 1 }, [['one GPU', 'jobs']]),
  row('trials-rate', '10,000 trials: last tenth over first', ['many trials', 'kept'], { atLeast: 0.8 }),
  row('trials-memory', "10,000 trials: operator's peak MiB", ['many trials', 'memory'], { atMost: 300 }),
  row('experiments-first', '50 experiments: longest wait for a second trial, s', ['many experiments', 'first'], {
    atMost: 10,
  }),
  row('experiments-pause', '50 experiments: longest later pause in one, s', ['many experiments', 'pause'], {
    atMost: 10,
  }),
  row('experiments-writes', '50 experiments: API writes a trial', ['many experiments', 'writes'], { atMost: 4 }),
  row('memory-operator', 'Operator at rest, MiB', ['at rest', 'operator'], { atMost: 110 }),
  row('memory-sidecar', 'Sidecar at rest, MiB', ['at rest', 'sidecar'], { atMost: 80 }),
];
