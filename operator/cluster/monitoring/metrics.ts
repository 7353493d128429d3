import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { type Experiment, type ExperimentStatus, experimentStatusSchema, type Summary } from '../../api/experiment.ts';
import type { Objective } from '../../api/spec.ts';
import { resourceOf } from '../kube/paths.ts';
import type { Owner } from '../ownership.ts';

/** What the series of one experiment are computed from. */
export interface SeriesValues {
  status?: ExperimentStatus;
  objective?: Objective;
  summary?: Summary;
}

/** For an experiment whose trials are not in memory. Its spec may be invalid. */
export function storedValues({ spec, status }: Experiment): SeriesValues {
  return { status, objective: spec.objectives?.[0], summary: status?.summary };
}

type Sample = [value: number | undefined, labels?: Record<string, string>];

const PHASES = experimentStatusSchema.shape.phase.options;
const capitalized = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

/** By the name after `tunelet_experiment_`. Each also has the labels `namespace` and `experiment`. */
const EXPERIMENT_SERIES: Record<string, { help: string; labels?: string[]; samples(values: SeriesValues): Sample[] }> =
  {
    phase: {
      help: '1 for the phase that the experiment is in.',
      labels: ['phase'],
      samples: ({ status }) => (status ? PHASES.map((phase) => [Number(phase === status.phase), { phase }]) : []),
    },
    trials: {
      help: 'The trials in each phase.',
      labels: ['phase'],
      samples: ({ status }) =>
        Object.entries(status?.trials ?? {}).map(([phase, n]) => [n, { phase: capitalized(phase) }]),
    },
    planned_trials: { help: 'The trials that the budget allows.', samples: ({ status }) => [[status?.planned]] },
    best_value: {
      help: 'The best first objective.',
      labels: ['metric', 'mode'],
      samples: ({ status, objective }) =>
        objective ? [[status?.best?.value, { metric: objective.metric, mode: objective.mode }]] : [],
    },
    stalled: {
      help: '1 while the experiment is stalled.',
      labels: ['reason'],
      samples: ({ status }) =>
        (status?.conditions ?? [])
          .filter((condition) => condition.type === 'Stalled' && condition.status === 'True')
          .map(({ reason }) => [1, { reason }]),
    },
    exploits_total: { help: 'Exploits, over all trials.', samples: ({ status }) => [[status?.exploits ?? 0]] },
    slot_seconds_total: {
      help: 'The time that trials spent in slots.',
      samples: ({ summary }) => [[summary?.slotSeconds]],
    },
    step_seconds_total: {
      help: 'The part of the slot time spent inside steps.',
      samples: ({ summary }) => [[summary?.stepSeconds]],
    },
    gpu_seconds_total: {
      help: 'The slot time, times the GPUs of a slot.',
      samples: ({ summary }) => [[summary?.gpuSeconds]],
    },
    leaderboard_value: {
      help: 'The first objective of the ten best trials.',
      labels: ['trial', 'parameters'],
      samples: ({ summary }) =>
        (summary?.leaderboard ?? []).map(({ value, trial, parameters }) => [value, { trial, parameters }]),
    },
    leaderboard_rank: {
      help: 'The place of each of the ten best trials. 1 is status.best.',
      labels: ['trial', 'parameters'],
      samples: ({ summary }) =>
        (summary?.leaderboard ?? []).map(({ trial, parameters }, index) => [index + 1, { trial, parameters }]),
    },
  };

/** The operator's own series and, while it leads, those of the experiments. */
export class Metrics {
  readonly registry = new Registry();
  leader?: { load: { queue: number; drivers: number; workers: number } };
  readonly #experiments = new Map<string, { owner: Owner; values: SeriesValues }>();
  readonly #requests = this.#counter('api_requests', 'Requests to the API server.', ['method', 'resource', 'code']);
  readonly #apiErrors = this.#counter('api_errors', 'Requests with no answer, a 401, a 429 or a server error.');
  readonly #errors = this.#counter('reconcile_errors', 'Failures after which an experiment was loaded again.');
  readonly #watchRestarts = this.#counter('watch_restarts', 'Watches that failed.', ['resource']);
  readonly #durations = new Histogram({
    name: 'tunelet_operator_reconcile_seconds',
    help: "The time to reconcile an experiment (reconcile), and of one of its engine's decisions (decide).",
    labelNames: ['step'],
    buckets: [0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5, 30],
    registers: [this.registry],
  });

  constructor(limiter: { waiting: number }) {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    this.#gauge('leader', '1 while this replica leads.', () => Number(this.leader !== undefined));
    this.#gauge('queue_depth', 'Experiments that wait to be reconciled.', () => this.leader?.load.queue);
    this.#gauge('sessions', 'Experiments whose engine is in memory.', () => this.leader?.load.drivers);
    this.#gauge('workers', 'The pods of those experiments.', () => this.leader?.load.workers);
    this.#gauge('api_waiting_requests', "Requests delayed by the operator's rate limit.", () => limiter.waiting);
    for (const [suffix, { help, labels = [], samples }] of Object.entries(EXPERIMENT_SERIES)) {
      const collect = (): void => {
        metric.reset();
        for (const { owner, values } of this.#experiments.values()) {
          for (const [value, more] of samples(values)) {
            const all = { namespace: owner.namespace, experiment: owner.name, ...more };
            if (value === undefined || !Number.isFinite(value)) continue;
            if (metric instanceof Gauge) metric.set(all, value);
            else metric.inc(all, Math.max(0, value));
          }
        }
      };
      const labelNames = ['namespace', 'experiment', ...labels];
      const options = { name: `tunelet_experiment_${suffix}`, help, labelNames, collect, registers: [this.registry] };
      const metric: Counter | Gauge = suffix.endsWith('_total') ? new Counter(options) : new Gauge(options);
    }
  }

  show(owner: Owner, values: SeriesValues): void {
    this.#experiments.set(owner.uid, { owner, values });
  }

  hide(owner: Owner): void {
    this.#experiments.delete(owner.uid);
  }

  countRequest(method: string, path: string, code: number): void {
    this.#requests.inc({ method, resource: resourceOf(path), code });
    if (code === 0 || code === 401 || code === 429 || code >= 500) this.#apiErrors.inc();
  }

  countError(): void {
    this.#errors.inc();
  }

  countWatchRestart(resource: string): void {
    this.#watchRestarts.inc({ resource });
  }

  time(step: 'reconcile' | 'decide'): () => void {
    const end = this.#durations.startTimer({ step });
    return () => void end();
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name: `tunelet_operator_${name}_total`, help, labelNames, registers: [this.registry] });
  }

  #gauge(name: string, help: string, read: () => number | undefined): void {
    const collect = (): void => gauge.set(read() ?? 0);
    const gauge: Gauge = new Gauge({ name: `tunelet_operator_${name}`, help, collect, registers: [this.registry] });
  }
}
