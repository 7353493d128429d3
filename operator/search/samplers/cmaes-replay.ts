import type { History, HistoryListener } from '../history/history.ts';
import type { Outcomes } from '../history/outcomes.ts';
import { top } from '../history/ranking.ts';
import { Evolution, populationFor } from '../numerics/evolution.ts';
import { lowerBound, range } from '../numerics/select.ts';
import { clamp } from '../numerics/statistics.ts';
import type { Point, Space } from '../space/space.ts';

/** Below this spread on every axis, the search has converged and starts again from the centre. */
const CONVERGED = 1e-6;
/** With several objectives, a run keeps its weights for this many generations. */
const GENERATIONS_PER_WEIGHTS = 8;
/** The state is kept after this many of the latest generations, and after one in this many of the older ones. */
const KEPT_STATES = 16;

export interface CmaesState {
  evolution: Evolution;
  recentParents: Point[];
}

interface Generation {
  lastTrial: number;
  /** Trial numbers, best first. All -1 when every trial of the generation failed. */
  parents: number[];
  stateAfter?: CmaesState;
}

/** A changed result can make a whole run replay, so its length is limited: an update costs d³. */
function generationsPerRun(dimensions: number, objectives: number): number {
  return objectives > 1 ? GENERATIONS_PER_WEIGHTS : clamp(Math.floor(5e8 / dimensions ** 3), 20, 500);
}

/**
 * The state of CMA-ES as a function of the history. The history is split into runs of equal length, and each run starts
 * at the best trial before it. Only the generations from the first change on are computed again.
 */
export class CmaesReplay implements HistoryListener {
  /** The axes that CMA-ES moves along. */
  readonly ordered: number[];
  readonly #history: History;
  readonly #centre: Point;
  readonly #population: number;
  readonly #runLength: number;
  /** The best of the `count` outcomes before this run. */
  #earlier = { count: 0, best: -1 };
  /** The run and its starting point, for which `#generations` were computed. */
  #runKey = '';
  #generations: Generation[] = [];
  #firstChanged = 0;
  #lossesChanged = false;

  constructor(history: History, { axes }: Space, objectives: number) {
    this.ordered = axes.flatMap((axis, i) => (axis.ordered && axis.levels?.count !== 1 ? [i] : []));
    this.#history = history;
    this.#centre = new Float64Array(axes.length).fill(0.5);
    this.#population = populationFor(this.ordered.length);
    this.#runLength = this.#population * generationsPerRun(this.ordered.length, objectives);
    history.listen(this);
  }

  get run(): number {
    return Math.floor(this.#history.size / this.#runLength);
  }

  onTrialChanged(trial: number): void {
    this.#firstChanged = Math.min(this.#firstChanged, trial);
  }

  onLossesChanged(): void {
    this.#lossesChanged = true;
  }

  /** The state after the current run's last full generation. */
  advance(outcomes: Outcomes, prior: Outcomes): CmaesState {
    const firstTrial = this.#history.trials[this.run * this.#runLength] ?? Number.POSITIVE_INFINITY;
    const before = lowerBound(outcomes.trials, firstTrial);
    const start = before > 0 ? this.#bestOfFirst(outcomes, before, firstTrial) : top(prior.successes(), 1)[0]?.point;
    if (before === 0) this.#earlier = { count: 0, best: -1 };
    const runKey = `${before} ${start?.join()}`;
    if (runKey !== this.#runKey) this.#generations = [];
    this.#runKey = runKey;

    const trials = outcomes.trials.subarray(before);
    const generationAt = (index: number): Generation =>
      this.#generation(outcomes, trials.subarray(index * this.#population, (index + 1) * this.#population));
    const count = Math.floor(trials.length / this.#population);
    this.#dropChanged(count, generationAt);

    let state = this.#generations.at(-1)?.stateAfter ?? { evolution: this.#startAt(start), recentParents: [] };
    for (let index = this.#generations.length; index < count; index++) {
      const generation = generationAt(index);
      const evolution = this.#generations.at(-1)?.stateAfter ? state.evolution.copy() : state.evolution;
      state = this.#next({ ...state, evolution }, generation.parents, outcomes);
      if (index % KEPT_STATES === 0 || index >= count - KEPT_STATES) generation.stateAfter = state;
      this.#generations.push(generation);
      const old = this.#generations[index - KEPT_STATES];
      if (old && index % KEPT_STATES !== 0) old.stateAfter = undefined;
    }
    return state;
  }

  #bestOfFirst(outcomes: Outcomes, count: number, firstTrial: number): Point | undefined {
    if (this.#lossesChanged || this.#firstChanged < firstTrial || count !== this.#earlier.count) {
      let [best, lowest] = [-1, Number.POSITIVE_INFINITY];
      for (let i = 0; i < count; i++) {
        const loss = outcomes.lossOf(outcomes.trials[i] as number);
        if (loss < lowest) [best, lowest] = [outcomes.trials[i] as number, loss];
      }
      this.#earlier = { count, best };
    }
    return this.#earlier.best < 0 ? undefined : outcomes.pointOf(this.#earlier.best);
  }

  /** Keeps the generations up to the last kept state that no change has affected. */
  #dropChanged(count: number, generationAt: (index: number) => Generation): void {
    const changed = this.#generations.findIndex(
      ({ lastTrial, parents }, index) =>
        index >= count ||
        lastTrial >= this.#firstChanged ||
        (this.#lossesChanged && generationAt(index).parents.some((trial, i) => trial !== parents[i])),
    );
    if (changed >= 0) this.#generations.length = changed;
    this.#generations.length = this.#generations.findLastIndex(({ stateAfter }) => stateAfter) + 1;
    this.#firstChanged = Number.POSITIVE_INFINITY;
    this.#lossesChanged = false;
  }

  #generation(outcomes: Outcomes, trials: Int32Array): Generation {
    const successes = Array.from(trials, (trial) => ({ trial, loss: outcomes.lossOf(trial) }))
      .filter(({ loss }) => loss < Number.POSITIVE_INFINITY)
      .sort((a, b) => a.loss - b.loss);
    // The successes fill the places of failed trials, so that the mean never moves towards a failure.
    const parents = range(0, Math.floor(this.#population / 2)).map((i) => successes[i % successes.length]?.trial ?? -1);
    return { lastTrial: trials.at(-1) as number, parents };
  }

  /** Changes the given evolution. */
  #next(state: CmaesState, parentTrials: number[], outcomes: Outcomes): CmaesState {
    if (parentTrials.includes(-1)) return state;
    const parents = parentTrials.map((trial) => outcomes.pointOf(trial));
    const recentParents = [...parents, ...state.recentParents].slice(0, 2 * this.#population);
    const { evolution } = state;
    if (this.ordered.length === 0) return { evolution, recentParents };
    evolution.update(parents.map((point) => this.#alongOrdered(point)));
    const converged = this.ordered.every((_, j) => evolution.spread(j) < CONVERGED);
    return { evolution: converged ? this.#startAt(this.#centre) : evolution, recentParents };
  }

  #alongOrdered(point: Point): Float64Array {
    return new Float64Array(this.ordered.map((i) => point[i] as number));
  }

  #startAt(point: Point = this.#centre): Evolution {
    return new Evolution(this.#alongOrdered(point).map((position) => (Number.isNaN(position) ? 0.5 : position)));
  }
}
