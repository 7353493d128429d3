import { bisect } from './select.ts';

/** A block is split when it grows past this, so an insertion moves at most this many items. */
const BLOCK_SIZE = 1024;

/** Items in order, with access by rank. Items that compare as equal are interchangeable. */
export class SortedList<T> {
  readonly #compare: (a: T, b: T) => number;
  /** None is empty. */
  readonly #blocks: T[][] = [];
  #size = 0;

  constructor(compare: (a: T, b: T) => number) {
    this.#compare = compare;
  }

  get size(): number {
    return this.#size;
  }

  add(item: T): void {
    this.#size++;
    const [b, i] = this.#locate(item);
    const block = this.#blocks[b];
    if (!block) this.#blocks.push([item]);
    else block.splice(i, 0, item);
    if (block && block.length > BLOCK_SIZE) this.#blocks.splice(b + 1, 0, block.splice(BLOCK_SIZE / 2));
  }

  /** Removes one item that is equal to this one, and says whether there was any. */
  delete(item: T): boolean {
    const [b, i] = this.#locate(item);
    const block = this.#blocks[b];
    if (!block || i === block.length || this.#compare(block[i] as T, item) !== 0) return false;
    this.#size--;
    block.splice(i, 1);
    if (block.length === 0) this.#blocks.splice(b, 1);
    return true;
  }

  /** The item with this many before it. */
  at(rank: number): T | undefined {
    let rest = rank;
    for (const block of this.#blocks) {
      if (rest < block.length) return block[rest];
      rest -= block.length;
    }
    return undefined;
  }

  /** How many items come before this one. It need not be in the list. */
  rankOf(item: T): number {
    const [b, i] = this.#locate(item);
    let rank = i;
    for (let earlier = 0; earlier < b; earlier++) rank += (this.#blocks[earlier] as T[]).length;
    return rank;
  }

  *[Symbol.iterator](): Generator<T> {
    for (const block of this.#blocks) yield* block;
  }

  /** The block and the index of the first item that is not before this one. */
  #locate(item: T): [block: number, index: number] {
    const blocks = this.#blocks;
    const b = bisect(0, blocks.length - 1, (at) => this.#compare((blocks[at] as T[]).at(-1) as T, item) >= 0);
    const block = blocks[b] ?? [];
    return [b, bisect(0, block.length, (at) => this.#compare(block[at] as T, item) >= 0)];
  }
}
