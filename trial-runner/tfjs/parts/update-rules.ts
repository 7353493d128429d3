import * as tf from '@tensorflow/tfjs';
import * as z from 'zod';
import { parseOptions } from '../config.ts';
import { Registry } from './registry.ts';

// `tf.train`'s optimizers fix their rate when they are created, and its Adam does not resume bit for bit. So the
// update rules are written here, separate from their state. The tests compare them with `tf.train`'s results.

/**
 * Gives what is subtracted from a weight, before the learning rate is applied. `slot(name)` is a variable of the
 * weight's shape that starts at zero and is kept in checkpoints. `updates` counts from 1.
 */
export type UpdateRule = (gradient: tf.Tensor, slot: (name: string) => tf.Variable, updates: number) => tf.Tensor;

const fraction = z.number().min(0).lt(1);
const epsilon = z.number().positive().default(1e-7);

/** Sets `slot` to `keep * slot + take * value`. */
function blend(slot: tf.Variable, keep: number, value: tf.Tensor, take: number): tf.Tensor {
  slot.assign(tf.add(tf.mul(slot, keep), take === 1 ? value : tf.mul(value, take)));
  return slot;
}

export const optimizers = new Registry<UpdateRule>('config.optimizer.name');

optimizers.add('sgd', (options) => {
  const schema = z.strictObject({ momentum: fraction.default(0), nesterov: z.boolean().default(false) });
  const { momentum, nesterov } = parseOptions(schema, options, 'config.optimizer');
  return (gradient, slot) => {
    if (momentum === 0) return gradient;
    const velocity = blend(slot('velocity'), momentum, gradient, 1);
    return nesterov ? tf.add(gradient, tf.mul(velocity, momentum)) : velocity;
  };
});

optimizers.add('rmsprop', (input) => {
  const options = parseOptions(z.strictObject({ decay: fraction.default(0.9), epsilon }), input, 'config.optimizer');
  return (gradient, slot) => {
    const meanSquare = blend(slot('meanSquare'), options.decay, tf.square(gradient), 1 - options.decay);
    return tf.div(gradient, tf.sqrt(tf.add(meanSquare, options.epsilon)));
  };
});

// Kingma and Ba 2015, algorithm 1, with both bias corrections folded into scalars.
optimizers.add('adam', (input) => {
  const schema = z.strictObject({ beta1: fraction.default(0.9), beta2: fraction.default(0.999), epsilon });
  const { beta1, beta2, ...options } = parseOptions(schema, input, 'config.optimizer');
  return (gradient, slot, updates) => {
    const first = blend(slot('firstMoment'), beta1, gradient, 1 - beta1);
    const second = blend(slot('secondMoment'), beta2, tf.square(gradient), 1 - beta2);
    const root = Math.sqrt(1 - beta2 ** updates);
    return tf.div(tf.mul(first, root / (1 - beta1 ** updates)), tf.add(tf.sqrt(second), options.epsilon * root));
  };
});
