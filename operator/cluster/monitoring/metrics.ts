import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { experimentStatusSchema } from '../../api/experiment.ts';
import { resourceOf } from '../kube/paths.ts';
import type { Owner } from '../ownership.ts';
import { parametersText, type Scoreboard } from './scoreboard.ts';

type Board = Partial<Pick<Scoreboard, 'status' | 'objective' | 'seconds' | 'leaders'>>;
type Sample = [value: number | undefined, labels?: Record<string, string>];

const PHASES = experimentStatusSchema.shape.phase.options;
const capitalized = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

/** By the name after `tunelet_experiment_`. Each also has the labels `namespace` and `experiment`. */
const EXPERIMENT_SERIES: Record<string, { help: string; labels?: string[]; samples(board: Board): Sample[] }> = {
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
    help: '1 while the experiment is not advancing.',
    labels: ['reason'],
    samples: ({ status }) =>
      (status?.conditions ?? [])
        .filter((condition) => condition.type === 'Stalled' && condition.status === 'True')
        .map(({ reason }) => [1, { reason }]),
  },
  exploits_total: { help: 'Exploits, over all trials.', samples: ({ status }) => [[status?.exploits ?? 0]] },
  slot_seconds_total: { help: 'The time that trials spent in slots.', samples: ({ seconds }) => [[seconds?.slot]] },
  step_seconds_total: {
    help: 'The part of the slot time spent inside steps.',
    samples: ({ seconds }) => [[seconds?.step]],
  },
  gpu_seconds_total: { help: 'The slot time, times the GPUs of a slot.', samples: ({ seconds }) => [[seconds?.gpu]] },
  leaderboard_value: {
    help: 'The first objective of the ten best trials.',
    labels: ['trial', 'parameters'],
    samples: ({ leaders = [] }) =>
      leaders.map((row) => [row.value, { trial: row.trial, parameters: parametersText(row) }]),
  },
};

/** The operator's own series and, while it leads, those of the experiments. */
export class Metrics {
  readonly registry = new Registry();
  leader?: { load: { queue: number; sessions: number; workers: number } };
  readonly #boards = new Map<string, { owner: Owner; board: Board }>();
  readonly #requests = this.#counter('api_requests', 'Requests to the API server.', ['method', 'resource', 'code']);
  readonly #apiErrors = this.#counter('api_errors', 'Requests with no answer, a 401, a 429 or a server error.');
  readonly #errors = this.#counter('reconcile_errors', 'Failures after which an experiment was read afresh.');
  readonly #watchRestarts = this.#counter('watch_restarts', 'Watches that broke.', ['resource']);
  readonly #durations = new Histogram({
    name: 'tunelet_operator_reconcile_seconds',
    help: "The time to read an experiment (reconcile), and of one of its engine's decisions (decide).",
    labelNames: ['step'],
    buckets: [0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5, 30],
    registers: [this.registry],
  });

  constructor(limiter: { waiting: number }) {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    this.#gauge('leader', '1 while this replica leads.', () => Number(this.leader !== undefined));
    this.#gauge('queue_depth', 'Experiments that wait to be read.', () => this.leader?.load.queue);
    this.#gauge('sessions', 'Experiments whose engine is in memory.', () => this.leader?.load.sessions);
    this.#gauge('workers', 'The pods of those experiments.', () => this.leader?.load.workers);
    this.#gauge('api_waiting_requests', "Requests held back by the operator's rate limit.", () => limiter.waiting);
    for (const [suffix, { help, labels = [], samples }] of Object.entries(EXPERIMENT_SERIES)) {
      const collect = (): void => {
        metric.reset();
        for (const { owner, board } of this.#boards.values()) {
          for (const [value, more] of samples(board)) {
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

  show(owner: Owner, board: Board): void {
    this.#boards.set(owner.uid, { owner, board });
  }

  hide(owner: Owner): void {
    this.#boards.delete(owner.uid);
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
