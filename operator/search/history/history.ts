import type { Values } from '../../api/parameter.ts';
import type { SearchSettings } from '../contract.ts';
import { seeded } from '../random-source.ts';
import { type Point, Space } from '../space/space.ts';
import { Configurations } from './configurations.ts';
import { OutcomeIndex } from './outcome-index.ts';
import { firstObjectiveLosses, Outcomes } from './outcomes.ts';
import {
  type PackedTrial,
  type PackedTrials,
  paceOf,
  parameterCellsOf,
  type RungValue,
  rungsOf,
  sameCells,
  stateOf,
  valuesOf,
} from './packed-trials.ts';
import { Points } from './points.ts';
import { Projection } from './projection.ts';
import { Scalarizer } from './scalarize.ts';
import { SortedTrials } from './sorted-trials.ts';

export interface HistorySettings extends Pick<SearchSettings, 'parameters' | 'objectives' | 'seed'> {
  /** Whether a trial outside a space that has shrunk still counts, at a position outside the unit cube. */
  keepsOutside?: boolean;
}

/** One trial's first objective over time, as it was reported. */
export interface Curve {
  trial: number;
  point: Point;
  rungs: RungValue[];
  /** Once it has trained to its end. */
  final?: number;
  /** The seconds of an iteration, or NaN. */
  pace: number;
}

/** For a sampler that keeps state between suggestions. */
export interface HistoryListener {
  /** The trial was added or deleted, or its outcome has changed. */
  onTrialChanged(trial: number): void;
  /** The loss of any outcome may have changed. */
  onLossesChanged(): void;
}

/** An experiment's trials, with indexes that follow each change. What it gives depends only on the stored trials. */
export class History {
  readonly configurations: Configurations;
  readonly #store: PackedTrials;
  readonly #settings: HistorySettings;
  readonly #trials = new SortedTrials();
  readonly #points: Points;
  readonly #projection: Projection;
  readonly #scalarizer = new Scalarizer();
  readonly #listeners: HistoryListener[] = [];
  #index: OutcomeIndex;

  /** From now on the store may be changed only through `set`. */
  constructor(store: PackedTrials, settings: HistorySettings) {
    this.#store = store;
    this.#settings = settings;
    this.#points = new Points(new Space(settings.parameters), settings.keepsOutside);
    this.configurations = new Configurations(this.#points.space.names, (trial) => store.parameters(trial));
    this.#projection = new Projection(store);
    for (const trial of store.trials()) {
      this.#trials.add(trial);
      this.#addParameters(trial);
      this.#projection.add(trial);
    }
    this.#index = this.#buildIndex();
  }

  get size(): number {
    return this.#trials.size;
  }

  /** Their numbers, rising. */
  get trials(): Int32Array {
    return this.#trials.trials;
  }

  parametersOf(trial: number): Values {
    return this.#store.parameters(trial);
  }

  /** Undefined for a trial that lies outside the space, or does not exist. */
  curveOf(trial: number): Curve | undefined {
    const packed = this.#store.get(trial);
    if (packed.length === 0 || !this.#points.isInside(trial)) return undefined;
    const final = stateOf(packed) === 'complete' ? valuesOf(packed)[0] : undefined;
    return { trial, point: this.#points.get(trial), rungs: rungsOf(packed), final, pace: paceOf(packed) };
  }

  listen(listener: HistoryListener): void {
    this.#listeners.push(listener);
  }

  set(trial: number, packed: PackedTrial): void {
    const old = this.#store.get(trial);
    if (sameCells(old, packed)) return;
    const [existed, exists, wasOutcome] = [old.length > 0, packed.length > 0, this.#index.isOutcome(trial)];
    const moves = existed !== exists || !sameCells(parameterCellsOf(old), parameterCellsOf(packed));
    if (existed) {
      this.#index.remove(trial);
      this.#projection.remove(trial);
      if (moves) this.configurations.remove(trial, this.parametersOf(trial));
      if (!exists) this.#trials.remove(trial);
    }
    this.#store.set(trial, packed);
    if (exists) {
      if (!existed) this.#trials.add(trial);
      if (moves) this.#addParameters(trial);
      this.#projection.add(trial);
      this.#index.add(trial, packed);
    }
    if (moves || wasOutcome || this.#index.isOutcome(trial)) this.#notifyChanged(trial);
  }

  /** Call this after the last `set`, before reading `outcomes`. */
  update(): void {
    const { shifted, overflow } = this.#projection.update();
    if (overflow) {
      this.#index = this.#buildIndex();
      this.#notifyChanged(0);
    }
    if (shifted || this.#index.objectiveCount > 1) for (const listener of this.#listeners) listener.onLossesChanged();
  }

  /** Several objectives become one loss. The same `weightsKey` gives the same weights. */
  outcomes(weightsKey: number): Outcomes {
    const index = this.#index;
    if (index.objectiveCount <= 1) return this.firstObjectiveOutcomes();
    return new Outcomes(index, this.#scalarizer.losses(index, seeded(this.#settings.seed, 'weights', weightsKey)));
  }

  /** By the first objective alone. */
  firstObjectiveOutcomes(): Outcomes {
    return new Outcomes(this.#index, firstObjectiveLosses(this.#index));
  }

  #addParameters(trial: number): void {
    const values = this.parametersOf(trial);
    this.configurations.add(trial, values);
    this.#points.set(trial, values);
  }

  #buildIndex(): OutcomeIndex {
    const index = new OutcomeIndex(this.#points, this.#projection, this.#settings.objectives);
    for (const trial of this.trials) index.add(trial, this.#store.get(trial));
    return index;
  }

  #notifyChanged(trial: number): void {
    for (const listener of this.#listeners) listener.onTrialChanged(trial);
  }
}
