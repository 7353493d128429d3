import type { Random } from '../../../../operator/search/random-source.ts';
import type { Example } from './dataset.ts';

const CLASSES = 10;

export interface TrainingSettings {
  rate: number;
  momentum: number;
  decay: number;
  dropout: number;
  batch: number;
}

/** A classifier with one ReLU layer, trained by SGD. Plain loops: it is too small to be worth starting TensorFlow. */
export class Network {
  /** A row for each hidden unit: its input weights, its bias, then its output weights. */
  readonly weights: Float64Array;
  readonly velocity: Float64Array;
  readonly #gradient: Float64Array;
  readonly #hidden: Float64Array;
  readonly #output = new Float64Array(CLASSES);
  readonly #inputs: number;
  readonly #row: number;

  constructor(inputs: number, units: number, initialScale: number, random: Random) {
    this.#inputs = inputs;
    this.#row = inputs + 1 + CLASSES;
    this.weights = new Float64Array(units * this.#row).map(
      (_, i) => (initialScale * random.normal()) / Math.sqrt(i % this.#row <= inputs ? inputs : units),
    );
    this.velocity = new Float64Array(this.weights.length);
    this.#gradient = new Float64Array(this.weights.length);
    this.#hidden = new Float64Array(units);
  }

  /** Leaves the classes' probabilities in `#output`. */
  #forward(x: Float64Array, keep: () => number): void {
    const [weights, hidden, output, inputs] = [this.weights, this.#hidden, this.#output.fill(0), this.#inputs];
    for (let unit = 0, row = 0; unit < hidden.length; unit++, row += this.#row) {
      const scale = keep();
      let total = weights[row + inputs] as number;
      for (let i = 0; scale > 0 && i < inputs; i++) total += (weights[row + i] as number) * (x[i] as number);
      const active = Math.max(0, total) * scale;
      hidden[unit] = active;
      for (let c = 0; c < CLASSES; c++)
        output[c] = (output[c] as number) + active * (weights[row + inputs + 1 + c] as number);
    }
    let top = Number.NEGATIVE_INFINITY;
    let total = 0;
    for (let c = 0; c < CLASSES; c++) top = Math.max(top, output[c] as number);
    for (let c = 0; c < CLASSES; c++) {
      output[c] = Math.exp((output[c] as number) - top);
      total += output[c] as number;
    }
    for (let c = 0; c < CLASSES; c++) output[c] = (output[c] as number) / total;
  }

  #backward({ x, y }: Example, scale: number): void {
    const [weights, gradient, error, inputs] = [this.weights, this.#gradient, this.#output, this.#inputs];
    error[y] = (error[y] as number) - 1;
    for (let unit = 0, row = 0; unit < this.#hidden.length; unit++, row += this.#row) {
      const active = this.#hidden[unit] as number;
      if (active === 0) continue;
      let hiddenError = 0;
      for (let c = 0, at = row + inputs + 1; c < CLASSES; c++, at++) {
        hiddenError += (error[c] as number) * (weights[at] as number) * scale;
        gradient[at] = (gradient[at] as number) + (error[c] as number) * active;
      }
      for (let i = 0; i < inputs; i++)
        gradient[row + i] = (gradient[row + i] as number) + hiddenError * (x[i] as number);
      gradient[row + inputs] = (gradient[row + inputs] as number) + hiddenError;
    }
  }

  train(examples: Example[], { rate, momentum, decay, dropout, batch }: TrainingSettings, random: Random): void {
    const [weights, velocity, gradient] = [this.weights, this.velocity, this.#gradient];
    const scale = 1 / (1 - dropout);
    const keep = (): number => (random.uniform() < dropout ? 0 : scale);
    for (let start = 0; start < examples.length; start += batch) {
      const chosen = examples.slice(start, start + batch);
      gradient.fill(0);
      for (const example of chosen) {
        this.#forward(example.x, keep);
        this.#backward(example, scale);
      }
      for (let i = 0; i < weights.length; i++) {
        const slope = (gradient[i] as number) / chosen.length + decay * (weights[i] as number);
        velocity[i] = momentum * (velocity[i] as number) + slope;
        weights[i] = (weights[i] as number) - rate * (velocity[i] as number);
      }
    }
  }

  /** The loss is not finite once training has diverged. */
  evaluate(examples: Example[]): { loss: number; accuracy: number } {
    let loss = 0;
    let right = 0;
    for (const { x, y } of examples) {
      this.#forward(x, () => 1);
      loss -= Math.log(this.#output[y] as number);
      if (this.#output.indexOf(Math.max(...this.#output)) === y) right++;
    }
    return { loss: loss / examples.length, accuracy: right / examples.length };
  }
}
