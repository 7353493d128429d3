const LARGE_BYTES = 32 * 1024;

interface ArrayType<Items> {
  BYTES_PER_ELEMENT: number;
  new (length: number): Items;
  new (buffer: ArrayBuffer, offset: number, length: number): Items;
}

/**
 * A typed array for data that lives long. V8 maps a resizable buffer directly from the system, so a large one goes back
 * to the system when it is freed. An ordinary buffer comes from malloc, which keeps most of what is freed.
 */
export function allocate<Items>(type: ArrayType<Items>, length: number): Items {
  const bytes = length * type.BYTES_PER_ELEMENT;
  return bytes < LARGE_BYTES ? new type(length) : new type(new ArrayBuffer(bytes, { maxByteLength: bytes }), 0, length);
}

/** A typed array that can grow. It takes a fraction of the memory of an array of objects. */
export class TypedList<Items extends Float64Array | Int32Array> {
  readonly #type: ArrayType<Items>;
  #items: Items;
  #length = 0;

  constructor(type: ArrayType<Items>) {
    this.#type = type;
    this.#items = new type(0);
  }

  get length(): number {
    return this.#length;
  }

  at(index: number): number {
    return this.#items[index] as number;
  }

  /** Shares the list's memory, and is valid until the length changes. */
  view(from = 0, to = this.#length): Items {
    return this.#items.subarray(from, to) as Items;
  }

  /** Added items have no defined value. */
  resize(length: number): void {
    if (length > this.#items.length) {
      const items = allocate(this.#type, Math.ceil(1.25 * length) + 4);
      items.set(this.view());
      this.#items = items;
    }
    this.#length = length;
  }

  push(item: number): void {
    this.resize(this.#length + 1);
    this.#items[this.#length - 1] = item;
  }

  /** Replaces the items from `from` up to `to`. */
  splice(from: number, to: number, items: ArrayLike<number> = []): void {
    const end = this.#length;
    this.resize(end + items.length - (to - from));
    this.#items.copyWithin(from + items.length, to, end);
    this.#items.set(items, from);
  }

  swap(i: number, j: number): void {
    const item = this.at(i);
    this.#items[i] = this.at(j);
    this.#items[j] = item;
  }
}
