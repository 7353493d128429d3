import type { MeasurementName } from './measurements.ts';

/** A measurement, and which of its figures is meant when it has several. */
export type FigureName = [measurement: MeasurementName, figure?: string];

export interface Row {
  /** `--only` matches its start. */
  id: string;
  work: string;
  tunelet: FigureName;
  /** The ratio is Tunelet's median over the best run of any of these. */
  peers?: FigureName[];
  target: { ratio: number } | { atLeast: number } | { atMost: number };
}

const REUSED: FigureName[] = [['Ray, reuse_actors']];
const FRESH: FigureName[] = [['Ray, default']];
const RESULTS: FigureName[] = [['Ray results, default'], ['Ray results, buffered']];

function row(id: string, work: string, tunelet: FigureName, target: Row['target'], peers?: FigureName[]): Row {
  return { id, work, tunelet, target, peers };
}

export const ROWS: Row[] = [
  row('process-local', 'One-step trials/s, Process', ['local, Process'], { ratio: 10 }, REUSED),
  row('process-cluster', 'One-step trials/s, Process', ['cluster, Process'], { ratio: 2.5 }, REUSED),
  row('pod-local', 'One-step trials/s, Pod', ['local, Pod'], { ratio: 10 }, FRESH),
  row('pod-cluster', 'One-step trials/s, Pod', ['cluster, Pod'], { ratio: 10 }, FRESH),
  row('results-local', 'Results/s from 2 trials', ['local results'], { ratio: 20 }, RESULTS),
  row('results-cluster', 'Results/s from 2 trials', ['cluster results'], { ratio: 20 }, RESULTS),
  row('exec-process', 'One-step trials/s, Process', ['exec, Process'], { ratio: 10 }, REUSED),
  row('exec-pod', 'One-step trials/s, Pod', ['exec, Pod'], { ratio: 10 }, FRESH),
  row('exec-results', 'Results/s from 2 trials', ['exec results'], { ratio: 20 }, RESULTS),
  row('exec-whole', 'A whole driver with one one-step trial, s', ['exec, one trial'], { atMost: 2 }),
  row('command-local', "Results/s from a command's output", ['command results'], { atLeast: 10_000 }),
  row('pbt', 'Share of slot time in step', ['cluster PBT'], { atLeast: 0.97 }, [['Ray PBT, reuse_actors']]),
  row('never', 'One-step trials/s, Never', ['one GPU', 'trials'], { ratio: 1 }, [['one GPU', 'jobs']]),
  row('two-pods', 'Time to start a trial of two pods, over that of one', ['pod start', 'ratio'], { atMost: 1.5 }),
  row('node-restart', 'A node killed: until its trials train again, s', ['killed node', 'restart'], { atMost: 60 }),
  row('node-lost', 'A node killed: results and checkpoints lost', ['killed node', 'lost'], { atMost: 0 }),
  row('node-share', "A node killed: share of the other GPUs' time in step", ['killed node', 'share'], { atLeast: 0.9 }),
  row('trials-rate', '10,000 trials: last tenth over first', ['many trials', 'kept'], { atLeast: 0.8 }),
  row('trials-memory', "10,000 trials: operator's peak MiB", ['many trials', 'memory'], { atMost: 300 }),
  row('experiments-first', '50 experiments: longest wait for a second trial, s', ['many experiments', 'first'], {
    atMost: 10,
  }),
  row(
    'experiments-ours',
    '50 experiments: the same, from when its pod shows as running, s',
    ['many experiments', 'ours'],
    { atMost: 10 },
  ),
  row('experiments-pause', '50 experiments: longest later pause in one, s', ['many experiments', 'pause'], {
    atMost: 10,
  }),
  row('experiments-writes', '50 experiments: API writes a trial', ['many experiments', 'writes'], { atMost: 4 }),
  row('memory-operator', 'Operator at rest, MiB', ['at rest', 'operator'], { atMost: 110 }),
  row('memory-sidecar', 'Sidecar at rest, MiB', ['at rest', 'sidecar'], { atMost: 80 }),
  ...(['random', 'asha', 'median', 'auto'] as const).map((variant) =>
    row(
      `growth-${variant}`,
      `CPU a trial at 100,000 over that at 1,000, ${variant}`,
      [`growth, ${variant}`, 'growth'],
      {
        atMost: 2,
      },
    ),
  ),
  row('large-run', '100,000 trials: peak MiB of a local run', ['large run'], { atMost: 1024 }),
  row('large-resume', '100,000 trials: peak MiB of a resumed local median', ['growth, median', 'memory'], {
    atMost: 1024,
  }),
  row('large-operator', "100,000 trials: operator's peak MiB", ['large operator'], { atMost: 1024 }),
  row('neighbour', 'Synchronous PBT beside a median of 10,000, over alone', ['neighbour', 'kept'], { atLeast: 0.9 }),
];
