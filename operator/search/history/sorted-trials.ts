import { bisect } from '../numerics/select.ts';
import { TypedList } from '../numerics/typed-list.ts';

export interface SortedArrays {
  keys: Float64Array;
  trials: Int32Array;
}

/**
 * Trial numbers, sorted by a key and then by number. A suggestion reads thousands of ranks and changes only a few, so
 * these are flat arrays, which read faster than a `SortedList`. A change moves at most 1.2 MB, in tens of microseconds.
 */
export class SortedTrials {
  readonly #keys = new TypedList(Float64Array);
  readonly #trials = new TypedList(Int32Array);
  /** Merged all at once at the next read, so that loading a long history is one sort. */
  #added: { key: number; trial: number }[] = [];

  get size(): number {
    return this.#trials.length + this.#added.length;
  }

  /** Valid until the next change. */
  get arrays(): SortedArrays {
    this.#merge();
    return { keys: this.#keys.view(), trials: this.#trials.view() };
  }

  get trials(): Int32Array {
    return this.arrays.trials;
  }

  add(trial: number, key = 0): void {
    if (this.#added.push({ key, trial }) >= 4096) this.#merge();
  }

  /** The trial must have been added with this key. */
  remove(trial: number, key = 0): void {
    const rank = this.rankOf(trial, key);
    this.#keys.splice(rank, rank + 1);
    this.#trials.splice(rank, rank + 1);
  }

  /** How many entries come before this one, whether or not it is in the list. */
  rankOf(trial: number, key = 0): number {
    this.#merge();
    return this.#rankAmongFirst(this.#trials.length, trial, key);
  }

  #rankAmongFirst(count: number, trial: number, key: number): number {
    return bisect(0, count, (i) => (this.#keys.at(i) === key ? this.#trials.at(i) >= trial : this.#keys.at(i) > key));
  }

  #merge(): void {
    if (this.#added.length === 0) return;
    let unmoved = this.#trials.length;
    const size = this.size;
    const added = this.#added.sort((a, b) => a.key - b.key || a.trial - b.trial);
    this.#added = [];
    this.#keys.resize(size);
    this.#trials.resize(size);
    const { keys, trials } = this.arrays;
    for (let next = added.pop(); next; next = added.pop()) {
      const rank = this.#rankAmongFirst(unmoved, next.trial, next.key);
      const place = rank + added.length;
      keys.copyWithin(place + 1, rank, unmoved)[place] = next.key;
      trials.copyWithin(place + 1, rank, unmoved)[place] = next.trial;
      unmoved = rank;
    }
  }
}
