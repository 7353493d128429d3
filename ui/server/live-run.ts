import { randomUUID } from 'node:crypto';
import type { Experiment } from '../../operator/api/experiment.ts';
import { hasEnded, type Trial } from '../../operator/api/trial.ts';
import { type Analysis, analysisOf, reportDataOf } from '../collect.ts';
import type { LiveData, MetricCurves, TrialDetail, Update } from '../data.ts';
import type { LocalState } from '../listing.ts';
import type { Source } from './contract.ts';
import { MetricFiles } from './metric-files.ts';
import { TrialChanges } from './trial-changes.ts';

const MOST_METRICS = 256;
const LARGE = 1000;
/** Other metrics are read from the files of the best trials and of the running ones, so many of each. */
const WITH_METRICS = 12;
/** A large experiment is summed up so rarely that this takes no more than this share of a core. */
const BUSY_SHARE = 0.4;

function offerOf({ metadata, spec, status }: Experiment, local: LocalState | undefined): LiveData['offers'] {
  if (local ? local.isRunning : spec.suspend) return local ? 'suspend' : 'resume';
  const isUpToDate = status?.observedGeneration === metadata.generation;
  // A failed local run starts again, with its failed trials.
  if (isUpToDate && (status?.phase === 'Succeeded' || (status?.phase === 'Failed' && !local))) return undefined;
  return local ? 'resume' : 'suspend';
}

/** Follows one experiment for all open pages. It keeps each trial without its long lists. */
export class LiveRun {
  readonly source: Source;
  readonly #trials = new Map<number, Trial>();
  readonly #metrics = new Set<string>();
  readonly #files: MetricFiles;
  readonly #id = randomUUID();
  readonly #changes = new TrialChanges();
  #analysis?: { of: string; result: Analysis };
  #latest?: { data: LiveData; state: string };
  #trialsChanged = true;
  #notBefore = 0;

  constructor(source: Source) {
    this.source = source;
    this.#files = new MetricFiles(source);
  }

  async update(known: string | undefined): Promise<Update> {
    const local = await this.source.local();
    const { run } = this.source;
    for (const number of run.refresh()) this.#keep(number, run.trial(number));
    const state = JSON.stringify([run.experiment.metadata.generation, run.experiment.status, local]);
    const isStale = this.#trialsChanged || state !== this.#latest?.state;
    if (!this.#latest || (isStale && performance.now() >= this.#notBefore)) {
      const started = performance.now();
      this.#latest = { data: this.#sumUp(local), state };
      this.#changes.set(this.#latest.data.trials, (number) => this.#trials.get(number));
      this.#trialsChanged = false;
      this.#notBefore = started + (performance.now() - started) / BUSY_SHARE;
    }
    const version = `${this.#id} ${this.#changes.revision}`;
    if (version === known) return { version, problem: run.problem };
    const [id, revision] = known?.split(' ') ?? [];
    const { trials, ...rest } = this.#latest.data;
    return {
      version,
      data: { ...rest, ...this.#changes.since(id === this.#id ? Number(revision) : 0) },
      problem: run.problem,
    };
  }

  trial(number: number): Trial {
    const trial = this.source.run.trial(number);
    if (!trial) throw new Error(`There is no trial ${number}`);
    return trial;
  }

  detail(number: number): TrialDetail {
    const { message, metrics = {}, checkpoint, worker } = this.trial(number).status ?? {};
    return { message, metrics, checkpoint, worker };
  }

  curves(metric: string): Promise<MetricCurves> {
    const started = this.#latest?.data.trials.filter(({ iteration }) => iteration > 0) ?? [];
    const running = started.filter(({ phase }) => phase === 'Running');
    const drawn = new Set([...started.slice(0, WITH_METRICS), ...running.slice(0, WITH_METRICS)]);
    return this.#files.curves(
      [...drawn].flatMap(({ number }) => this.#trials.get(number) ?? []),
      metric,
    );
  }

  #keep(number: number, trial: Trial | undefined): void {
    this.#trialsChanged = true;
    if (!trial) {
      this.#trials.delete(number);
      return;
    }
    const {
      curve,
      marks,
      checkpoints,
      metrics = {},
      ...rest
    } = trial.status ?? { phase: 'Pending', attempt: 0, iteration: 0 };
    for (const name of Object.keys(metrics)) if (this.#metrics.size < MOST_METRICS) this.#metrics.add(name);
    this.#trials.set(number, { ...trial, metadata: { name: trial.metadata.name }, status: rest });
  }

  #sumUp(local: LocalState | undefined): LiveData {
    const { run } = this.source;
    const { experiment } = run;
    const { spec, status } = experiment;
    const trials = [...this.#trials.values()].sort((a, b) => a.spec.number - b.spec.number);
    const searched = (status?.created ?? 0) - trials.filter((trial) => trial.spec.confirms !== undefined).length;
    const curveOf = (trial: Trial): number[][] | undefined => run.trial(trial.spec.number)?.status?.curve;
    const ended = trials.filter((trial) => hasEnded(trial.status?.phase ?? 'Pending')).length;
    // The analysis is most of the work, and in a large experiment one more trial hardly changes it.
    const steps = trials.length < LARGE ? randomUUID() : Math.round(100 * Math.log(1 + ended));
    const of = [steps, experiment.metadata.generation, status?.phase].join();
    if (this.#analysis?.of !== of) this.#analysis = { of, result: analysisOf({ experiment, trials }) };
    return {
      ...reportDataOf({ experiment, trials }, { local, curveOf, analysis: this.#analysis.result }),
      metrics: [...this.#metrics].sort(),
      offers: offerOf(experiment, local),
      needsTrials: searched >= (spec.budget?.trials ?? Infinity),
    };
  }
}
