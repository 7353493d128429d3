import { partialSort, quantileRanks } from '../numerics/select.ts';
import { quantile } from '../numerics/statistics.ts';
import { TypedList } from '../numerics/typed-list.ts';

/** The trials that stand at the same rung, or all those that are complete. */
export interface Group {
  /** What is added to a member's latest value to get its final one. */
  readonly shift: number;
}

/** What a rung needs to know of the trials that went beyond it. */
export interface Curves {
  groupOf(trial: number): Group;
  latestValue(trial: number): number;
}

interface LaterGroup {
  trials: number;
  /** Its shift when the median was last computed. */
  shift: number;
  /** The window is valid while its shift stays within these. */
  low: number;
  high: number;
}

const UNBOUNDED = { low: Number.NEGATIVE_INFINITY, high: Number.POSITIVE_INFINITY };

/**
 * The median change from one rung to the end, over the trials that went beyond it.
 *
 * A trial's change includes its group's shift, which moves a little with every result. So the changes cannot be kept
 * sorted. Instead there is a window of values around the median. A trial that lies outside the window for every
 * allowed shift is only counted, and the median is selected among the few others. A new window is chosen when the
 * median or a shift leaves its range. The result is exact, including the rounding.
 */
export class Rung implements Group {
  readonly iteration: number;
  shift = 0;
  readonly #curves: Curves;
  /** The trials and their values at this rung. The first `#window.size` of them are those inside the window. */
  readonly #trials = new TypedList(Int32Array);
  readonly #values = new TypedList(Float64Array);
  readonly #groups = new Map<Group, LaterGroup>();
  #window = { ...UNBOUNDED, size: 0, below: 0, maxSize: 64 };
  /** The lower middle value, with the number of changes below and equal to it. Many ties then cost no time. */
  #middle = { value: Number.NaN, below: 0, equal: 0 };
  #median = 0;
  #changed = false;

  constructor(iteration: number, curves: Curves) {
    this.iteration = iteration;
    this.#curves = curves;
  }

  get isEmpty(): boolean {
    return this.#trials.length === 0;
  }

  add(trial: number, value: number): void {
    const group = this.#curves.groupOf(trial);
    if (!this.#groups.has(group)) this.#groups.set(group, { trials: 0, shift: group.shift, ...UNBOUNDED });
    this.#trials.push(trial);
    this.#values.push(value);
    if (this.#count(trial, value, 1)) this.#swap(this.#trials.length - 1, this.#window.size++);
  }

  /** Call this while the curves still have the trial as it was added. */
  remove(trial: number, value: number): void {
    const [inside, last] = [this.#count(trial, value, -1), this.#trials.length - 1];
    // Most changes are to recent trials, which are at the end of their part.
    const index = this.#trials.view().lastIndexOf(trial, inside ? this.#window.size - 1 : last);
    if (inside) this.#swap(index, --this.#window.size);
    this.#swap(inside ? this.#window.size : index, last);
    this.#trials.resize(last);
    this.#values.resize(last);
    const group = this.#curves.groupOf(trial);
    if (this.#groups.get(group)?.trials === 0) this.#groups.delete(group);
  }

  /** The later rungs must be updated first. If no trial went beyond this one, it takes the next rung's shift. */
  update(nextShift: number): void {
    let [shifted, valid] = [false, this.#window.size <= this.#window.maxSize];
    for (const [{ shift }, later] of this.#groups) {
      if (Object.is(shift, later.shift)) continue;
      later.shift = shift;
      shifted = true;
      valid &&= shift >= later.low && shift <= later.high;
    }
    if (!this.isEmpty && (shifted || (this.#changed && !this.#keepTiedMedian()))) {
      if (!valid || !this.#selectInWindow()) this.#chooseWindow();
    }
    this.#changed = false;
    this.shift = this.isEmpty ? nextShift : this.#median;
  }

  #later(trial: number): LaterGroup {
    return this.#groups.get(this.#curves.groupOf(trial)) as LaterGroup;
  }

  #swap(i: number, j: number): void {
    this.#trials.swap(i, j);
    this.#values.swap(i, j);
  }

  #change(trial: number, value: number, shift: number): number {
    return this.#curves.latestValue(trial) + shift - value;
  }

  /** Of the first `count` trials. */
  #changes(count: number): Float64Array {
    const [trials, changes] = [this.#trials.view(), this.#values.view(0, count).slice()];
    for (let i = 0; i < count; i++) {
      const trial = trials[i] as number;
      changes[i] = this.#change(trial, changes[i] as number, this.#curves.groupOf(trial).shift);
    }
    return changes;
  }

  /** Rounding never reverses an order, so it is enough to test the two extreme shifts. */
  #sideOfWindow(trial: number, value: number): 'below' | 'inside' | 'above' {
    const { low, high } = this.#later(trial);
    if (this.#change(trial, value, high) < this.#window.low) return 'below';
    return this.#change(trial, value, low) > this.#window.high ? 'above' : 'inside';
  }

  /** Counts a trial in or out. True if it lies inside the window. */
  #count(trial: number, value: number, step: 1 | -1): boolean {
    const later = this.#later(trial);
    const [change, side] = [this.#change(trial, value, later.shift), this.#sideOfWindow(trial, value)];
    later.trials += step;
    if (change < this.#middle.value) this.#middle.below += step;
    if (change === this.#middle.value) this.#middle.equal += step;
    if (side === 'below') this.#window.below += step;
    this.#changed = true;
    return side === 'inside';
  }

  #keepTiedMedian(): boolean {
    const { value, below, equal } = this.#middle;
    const [lower, upper] = quantileRanks(this.#trials.length, 0.5);
    if (lower < below || upper >= below + equal) return false;
    this.#median = quantile(new Float64Array(1 + upper - lower).fill(value), 0.5);
    return true;
  }

  /** False if the median has left the window. */
  #selectInWindow(): boolean {
    const { low, high, below, size } = this.#window;
    const [lower, upper] = quantileRanks(this.#trials.length, 0.5).map((rank) => rank - below) as [number, number];
    if (lower < 0 || upper >= size) return false;
    const changes = partialSort(this.#changes(size), [lower, upper]);
    if (!((changes[lower] as number) >= low && (changes[upper] as number) <= high)) return false;
    this.#setMedian(changes, below);
    return true;
  }

  /** `skipped` lower changes are not in `changes`, which has the middle ones in their places. */
  #setMedian(changes: Float64Array, skipped: number): void {
    const [lower, upper] = quantileRanks(this.#trials.length, 0.5);
    this.#median = quantile(changes.subarray(lower - skipped, upper - skipped + 1), 0.5);
    const middle = { value: changes[lower - skipped] as number, below: skipped, equal: 0 };
    for (const change of changes) {
      if (change < middle.value) middle.below++;
      else if (change === middle.value) middle.equal++;
    }
    this.#middle = middle;
  }

  /** This reads every trial. A wider window is chosen less often, and costs more at each update. */
  #chooseWindow(): void {
    const count = this.#trials.length;
    const [lower, upper] = quantileRanks(count, 0.5);
    const reach = 8 + Math.ceil(Math.sqrt(count) / 3);
    const changes = partialSort(this.#changes(count), [lower - reach, lower, upper, upper + reach]);
    this.#setMedian(changes, 0);

    const [low, high] = [changes[lower - reach] ?? UNBOUNDED.low, changes[upper + reach] ?? UNBOUNDED.high];
    for (const [group, later] of this.#groups) {
      const margin = group instanceof Rung ? (high - low) / 2 : 0;
      [later.low, later.high] = [group.shift - margin, group.shift + margin];
    }
    this.#window = { low, high, size: 0, below: 0, maxSize: 0 };
    for (let i = 0; i < count; i++) {
      const side = this.#sideOfWindow(this.#trials.at(i), this.#values.at(i));
      if (side === 'below') this.#window.below++;
      if (side === 'inside') this.#swap(i, this.#window.size++);
    }
    this.#window.maxSize = 2 * this.#window.size + 16;
  }
}
