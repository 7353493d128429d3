import type { Settings } from '../../trial-runner/protocol/orders.ts';
import { initialIterationsOf } from '../api/experiment.ts';
import { hasBaseline } from '../api/initial-points.ts';
import { LIMITS } from '../api/limits.ts';
import { shortHash } from '../api/names.ts';
import { type SchedulerTraits, traitsOf } from '../api/scheduler.ts';
import { type Algorithm, parallelOf, type Spec } from '../api/spec.ts';
import { gridSize, pickAlgorithm, plannedTrials } from '../search/index.ts';
import type { Snapshot } from './contract.ts';
import { runnerSettings } from './runner-settings.ts';

/** One generation of the spec, and what follows from it. */
export interface Generation {
  readonly generation: number;
  readonly spec: Spec;
  readonly settings: Settings;
  /** A hash of `template` and `workers`. A worker with another one gets no new work. */
  readonly templateHash: string;
  /** The stored one, unless an edit has made a grid continuous. */
  readonly algorithm: Algorithm;
  /** A trial runs the defaults from its start to its end, as no member of a population does. */
  readonly hasBaseline: boolean;
  /** How many trials the budget allows the search, if its space was never edited. */
  readonly planned: number;
  readonly parallel: number;
}

export const templateHashOf = ({ template, workers }: Spec): string =>
  shortHash(JSON.stringify([template, workers]), 10);

const OPTUNA_CLOCK = { metric: 'step', every: 1, zeroBased: true };
const FRAMEWORK_CLOCK = { metric: 'epoch', every: 1, zeroBased: false };

/** What is taken from the experiment that is replayed. */
interface Replayed extends Pick<Spec, 'parameters'> {
  iterations?: number;
  checkpoint?: string;
}

function replayedOf({ replays }: SchedulerTraits, sources: Snapshot['sources']): Replayed | undefined {
  const source = sources.find(({ experiment }) => experiment.metadata.name === replays?.experiment);
  if (!source) return undefined;
  const { spec, status } = source.experiment;
  const name = replays?.trial ?? status?.best?.trial;
  const checkpoint = source.trials.find(({ metadata }) => metadata.name === name)?.status?.checkpoint;
  return { parameters: spec.parameters ?? [], iterations: spec.budget?.iterations, checkpoint };
}

/** What the user asks for. */
export class Config {
  readonly identity: Settings['experiment'];
  /** The experiment's folder as trials see it, and whether it outlives a worker. */
  readonly root: string;
  readonly durable: boolean;
  readonly sidecarImage?: string;
  readonly search: { algorithm: Algorithm; seed: number };
  readonly traits: SchedulerTraits;
  readonly replayed?: Replayed;
  /** `budget.iterations` when the experiment started, if its rungs may follow from that. */
  readonly initialIterations?: number;
  #current: Generation;

  constructor({ experiment, root, durable, sidecarImage, freshSeed, sources }: Snapshot) {
    const { metadata, spec, status } = experiment;
    this.identity = { name: metadata.name, namespace: metadata.namespace ?? 'default', uid: metadata.uid ?? '' };
    this.root = root;
    this.durable = durable;
    this.sidecarImage = sidecarImage;
    this.search = status?.search ?? { algorithm: pickAlgorithm(spec), seed: spec.search.seed ?? freshSeed };
    this.traits = traitsOf(spec.scheduler);
    this.replayed = replayedOf(this.traits, sources);
    this.initialIterations = initialIterationsOf(experiment);
    this.#current = this.#derive(spec, metadata.generation ?? 1);
  }

  get current(): Generation {
    return this.#current;
  }

  get spec(): Spec {
    return this.#current.spec;
  }

  edit(spec: Spec, generation: number): void {
    this.#current = this.#derive(spec, generation);
  }

  /**
   * The spec as the engine uses it. An Optuna objective and a framework have a clock. A replay takes its parameters, and
   * by default its length, from the earlier experiment.
   */
  #resolve(given: Spec): Spec {
    const { style, framework } = given.trainable;
    const clock = style ? OPTUNA_CLOCK : framework && framework !== 'wandb' ? FRAMEWORK_CLOCK : undefined;
    const spec = clock ? { ...given, progress: given.progress ?? clock } : given;
    if (!this.replayed) return spec;
    const { parameters, iterations } = this.replayed;
    return { ...spec, parameters, budget: { ...spec.budget, iterations: spec.budget.iterations ?? iterations } };
  }

  #derive(given: Spec, generation: number): Generation {
    const spec = this.#resolve(given);
    const hasNoGrid = this.search.algorithm === 'grid' && gridSize(spec.parameters) === undefined;
    const algorithm = hasNoGrid ? 'sobol' : this.search.algorithm;
    // An Optuna objective may ask for parameters that have no default.
    const mayDiffer = this.traits.population || this.traits.replays || spec.trainable.style;
    return {
      generation,
      spec,
      settings: runnerSettings(spec, { experiment: this.identity, root: this.root, durable: this.durable }),
      templateHash: templateHashOf(spec),
      algorithm,
      hasBaseline: !mayDiffer && hasBaseline(spec.parameters),
      planned: this.traits.replays ? 1 : (plannedTrials(spec, algorithm) ?? LIMITS.trials),
      parallel: parallelOf(spec),
    };
  }
}
