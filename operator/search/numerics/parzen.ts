import { pick, type Random } from '../random-source.ts';
import { clamp } from './statistics.ts';

export interface Dimension {
  /** The number of values of an unordered dimension, and 0 for an ordered one. */
  categories: number;
  /** For an ordered dimension a standard deviation. For an unordered one, the probability of a uniform draw. */
  bandwidth: number;
}

export interface Component {
  /** NaN stands for a dimension that the component says nothing about: it is uniform there. */
  centre: Float64Array;
  weight: number;
}

const LOG_ROOT_TWO_PI = 0.5 * Math.log(2 * Math.PI);

/** A mixture of product kernels on the unit cube. */
export class Parzen {
  readonly #dimensions: Dimension[];
  readonly #components: Component[];
  readonly #total: number;
  /** For each dimension, the log density at a component's centre, and for an unordered one away from it. */
  readonly #peaks: Float64Array;
  readonly #floors: Float64Array;

  constructor(dimensions: Dimension[], components: Component[]) {
    this.#dimensions = dimensions;
    this.#components = components;
    this.#total = components.reduce((sum, { weight }) => sum + weight, 0);
    this.#floors = Float64Array.from(dimensions, ({ bandwidth }) => Math.log(bandwidth));
    this.#peaks = Float64Array.from(dimensions, ({ categories, bandwidth }) =>
      categories ? Math.log(bandwidth + (1 - bandwidth) * categories) : -Math.log(bandwidth) - LOG_ROOT_TWO_PI,
    );
  }

  sample(random: Random): Float64Array {
    let rest = random.uniform() * this.#total;
    const { centre } =
      this.#components.find(({ weight }) => {
        rest -= weight;
        return rest < 0;
      }) ?? pick(this.#components, random);
    return centre.map((position, j) => {
      const { categories, bandwidth } = this.#dimensions[j] as Dimension;
      if (Number.isNaN(position)) return random.uniform();
      if (categories) return random.uniform() < bandwidth ? random.uniform() : position;
      // Reflected at the bounds, so that they do not collect all the draws that overshoot.
      return clamp(1 - Math.abs(1 - Math.abs(position + bandwidth * random.normal())), 0, 1);
    });
  }

  /** Over the dimensions in which `x` is not NaN. */
  logDensity(x: Float64Array): number {
    let [top, total] = [Number.NEGATIVE_INFINITY, 0];
    for (const { centre, weight } of this.#components) {
      let log = 0;
      for (let j = 0; j < x.length; j++) {
        const gap = (x[j] as number) - (centre[j] as number);
        if (Number.isNaN(gap)) continue;
        const { categories, bandwidth } = this.#dimensions[j] as Dimension;
        if (categories) log += (gap === 0 ? this.#peaks[j] : this.#floors[j]) as number;
        else log += (this.#peaks[j] as number) - 0.5 * (gap / bandwidth) ** 2;
      }
      total = log > top ? total * Math.exp(top - log) + weight : total + weight * Math.exp(log - top);
      top = Math.max(top, log);
    }
    return top + Math.log(total / this.#total);
  }
}
