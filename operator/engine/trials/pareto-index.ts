import { countedValue, signOf } from '../../api/objective.ts';
import type { Objective } from '../../api/spec.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { paretoFront } from '../../search/pareto.ts';
import type { TrialIndex } from './table.ts';

/** The candidates are not filtered before there are this many. */
const FEWEST_TO_FILTER = 256;

/** Keeps few enough candidates for the Pareto front that finding it does not read every trial. */
export class ParetoIndex implements TrialIndex {
  readonly #signs: number[];
  readonly #values = new Map<number, number[]>();
  /** A running trial's values change with each report, so it never filters out another. */
  readonly #running = new Set<number>();
  /** Of the others, those that were on the front at the last filtering, and those that have come since. */
  #front = new Set<number>();
  readonly #arrivals = new Set<number>();
  /** A trial on that front has changed, so any trial that it had beaten may be a candidate again. */
  #frontIsBroken = false;

  constructor(objectives: Objective[]) {
    this.#signs = objectives.map(signOf);
  }

  /** At most `limit` trials, spread over the front. */
  front(limit: number): { trial: number; values: number[] }[] {
    const trials = this.#frontOf([...this.#candidates(), ...this.#running], limit);
    return trials.map((trial) => ({ trial, values: this.#values.get(trial) as number[] }));
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    const trial = (after ?? (before as TrialView)).spec.number;
    const values = countedValue(after?.status) === undefined ? undefined : after?.status.values;
    const old = this.#values.get(trial);
    if (this.#front.has(trial) && values?.every((value, i) => value === old?.[i])) return;
    if (this.#front.delete(trial)) this.#frontIsBroken = true;
    for (const index of [this.#values, this.#running, this.#arrivals]) index.delete(trial);
    if (!values) return;
    this.#values.set(trial, values);
    (after?.status.phase === 'Running' ? this.#running : this.#arrivals).add(trial);

    if (this.#arrivals.size < Math.max(FEWEST_TO_FILTER, this.#front.size)) return;
    this.#front = new Set(this.#frontOf(this.#candidates(), Infinity));
    this.#arrivals.clear();
    this.#frontIsBroken = false;
  }

  #candidates(): number[] {
    if (!this.#frontIsBroken) return [...this.#front, ...this.#arrivals];
    return [...this.#values.keys()].filter((trial) => !this.#running.has(trial));
  }

  #frontOf(trials: number[], limit: number): number[] {
    const sorted = trials.toSorted((a, b) => a - b);
    const losses = sorted.map((trial) =>
      this.#signs.map((sign, i) => -sign * (this.#values.get(trial)?.[i] as number)),
    );
    return paretoFront(losses, limit).map((index) => sorted[index] as number);
  }
}
