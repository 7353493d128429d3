import type { Values } from '../../api/parameter.ts';
import { mixBits } from '../random-source.ts';
import { isSame, keyOf } from '../space/axis.ts';
import { valueIn } from '../space/resolve.ts';
import { SortedTrials } from './sorted-trials.ts';

const NUMBER = new Float64Array(1);
const NUMBER_WORDS = new Int32Array(NUMBER.buffer);

/** The configurations that trials have run, by their hash, so that a repeat is found without reading them all. */
export class Configurations {
  readonly #names: string[];
  readonly #valuesOf: (trial: number) => Values;
  readonly #byHash = new SortedTrials();
  /** For each grid, how many of its first cells are known to have run. */
  readonly #usedCells = new Map<string, number>();

  /** Only the parameters in `names` are compared. */
  constructor(names: string[], valuesOf: (trial: number) => Values) {
    this.#names = names;
    this.#valuesOf = valuesOf;
  }

  get size(): number {
    return this.#byHash.size;
  }

  add(trial: number, values: Values): void {
    this.#byHash.add(trial, this.#hash(values));
  }

  remove(trial: number, values: Values): void {
    this.#byHash.remove(trial, this.#hash(values));
    this.#usedCells.clear();
  }

  has(values: Values): boolean {
    const hash = this.#hash(values);
    const { keys, trials } = this.#byHash.arrays;
    for (let i = this.#byHash.rankOf(0, hash); keys[i] === hash; i++) {
      const other = this.#valuesOf(trials[i] as number);
      if (this.#names.every((name) => isSame(valueIn(values, name), valueIn(other, name)))) return true;
    }
    return false;
  }

  /** The first of a grid's `count` cells that has not run. The next search of the same `gridName` continues there. */
  firstUnused(gridName: string, count: number, cellAt: (index: number) => Values): Values | undefined {
    let index = this.#usedCells.get(gridName) ?? 0;
    while (index < count && this.has(cellAt(index))) index++;
    this.#usedCells.set(gridName, index);
    return index < count ? cellAt(index) : undefined;
  }

  #hash(values: Values): number {
    let hash = 1;
    for (const name of this.#names) {
      const value = valueIn(values, name);
      if (typeof value === 'number') {
        // Adding 0 turns -0 into 0.
        NUMBER[0] = value + 0;
        hash = mixBits(mixBits(hash + (NUMBER_WORDS[0] as number)) + (NUMBER_WORDS[1] as number));
      } else {
        const text = value === undefined ? ' ' : keyOf(value);
        for (let i = 0; i < text.length; i++) hash = mixBits(hash + text.charCodeAt(i));
      }
    }
    return hash;
  }
}
