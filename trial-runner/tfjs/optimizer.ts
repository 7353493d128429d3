import * as tf from '@tensorflow/tfjs';
import type { TrainerConfig } from './config.ts';
import type { UpdateRule } from './parts/update-rules.ts';
import type { NamedValues } from './safetensors.ts';
import { type NamedVariables, valuesOf } from './weights.ts';

/** What an optimizer has learned. It holds no hyperparameter, so a load cannot restore a donor's rate. */
export interface OptimizerState {
  name: string;
  updates: number;
  slots: NamedValues;
}

export class Optimizer {
  /** The rate of the latest update, the schedule's factor included. */
  appliedRate = Number.NaN;
  readonly options: TrainerConfig['optimizer'];
  readonly #rule: UpdateRule;
  readonly #slots: NamedVariables = new Map();
  #updates = 0;

  constructor(rule: UpdateRule, options: TrainerConfig['optimizer']) {
    this.#rule = rule;
    this.options = options;
  }

  /** Makes one update and returns the loss before it. A loss that is not finite leaves the weights as they are. */
  minimize(loss: () => tf.Scalar, variables: NamedVariables, factor = 1): number {
    return tf.tidy(() => {
      const { value, grads } = tf.variableGrads(loss, [...variables.values()]);
      const result = value.dataSync()[0] as number;
      if (!Number.isFinite(result)) return result;
      this.#updates += 1;
      this.appliedRate = this.options.lr * factor;
      const clip = this.#clipFactor(Object.values(grads));
      for (const [name, variable] of variables) {
        const gradient = grads[variable.name];
        if (gradient !== undefined) this.#update(name, variable, clip === 1 ? gradient : tf.mul(gradient, clip));
      }
      return result;
    });
  }

  state(): OptimizerState {
    return { name: this.options.name, updates: this.#updates, slots: valuesOf(this.#slots) };
  }

  /** Another optimizer's state means nothing to this one, which then starts from scratch. */
  restore(state: OptimizerState): void {
    this.dispose();
    if (state.name !== this.options.name) return;
    this.#updates = state.updates;
    for (const [name, { data, shape }] of state.slots) this.#addSlot(name, () => tf.tensor(data, shape));
  }

  dispose(): void {
    for (const slot of this.#slots.values()) slot.dispose();
    this.#slots.clear();
    this.#updates = 0;
  }

  #update(name: string, variable: tf.Variable, gradient: tf.Tensor): void {
    const slot = (kind: string): tf.Variable =>
      this.#slots.get(`${name}/${kind}`) ?? this.#addSlot(`${name}/${kind}`, () => tf.zerosLike(variable));
    const direction = this.#rule(gradient, slot, this.#updates);
    // Decoupled weight decay: Loshchilov and Hutter 2019, algorithm 2.
    const shrink = 1 - this.appliedRate * this.options.weightDecay;
    variable.assign(tf.sub(shrink === 1 ? variable : tf.mul(variable, shrink), tf.mul(direction, this.appliedRate)));
  }

  #addSlot(name: string, initial: () => tf.Tensor): tf.Variable {
    const slot = tf.tidy(() => tf.variable(initial(), false));
    this.#slots.set(name, slot);
    return slot;
  }

  #clipFactor(gradients: tf.Tensor[]): number {
    if (!this.options.clipNorm) return 1;
    const squares = tf.addN(gradients.map((gradient) => tf.sum(tf.square(gradient))));
    return Math.min(1, this.options.clipNorm / Math.sqrt(squares.dataSync()[0] as number));
  }
}
