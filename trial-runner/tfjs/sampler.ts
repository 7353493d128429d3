import { randomStream } from './seeding.ts';

/** Training's position in the endless sequence of shuffled passes over the data. */
export interface Position {
  pass: number;
  offset: number;
}

export class Sampler {
  position: Position = { pass: 0, offset: 0 };
  readonly #size: number;
  readonly #seed: number;
  #shuffled: { pass: number; order: Int32Array } | undefined;

  constructor(size: number, seed: number) {
    this.#size = size;
    this.#seed = seed;
  }

  /** A pass's last batch may be short. */
  next(batchSize: number): Int32Array {
    if (this.position.offset >= this.#size) this.position = { pass: this.position.pass + 1, offset: 0 };
    const { pass, offset } = this.position;
    if (this.#shuffled?.pass !== pass) this.#shuffled = { pass, order: this.#shuffle(pass) };
    this.position = { pass, offset: offset + batchSize };
    return this.#shuffled.order.subarray(offset, offset + batchSize);
  }

  #shuffle(pass: number): Int32Array {
    const random = randomStream(this.#seed, 'pass', pass);
    const order = new Int32Array(this.#size);
    for (let index = 0; index < order.length; index++) {
      const other = Math.floor(random() * (index + 1));
      order[index] = order[other] as number;
      order[other] = index;
    }
    return order;
  }
}
