import * as tf from '@tensorflow/tfjs';
import * as z from 'zod';
import { parseOptions } from '../config.ts';
import { Registry } from './registry.ts';

/** How metrics read the outputs: one class of many, a yes or no for each output, or plain values. */
export type Task = 'multiclass' | 'binary' | 'regression';

export interface Loss {
  task: Task;
  /** The mean over a batch. */
  of(targets: tf.Tensor, outputs: tf.Tensor): tf.Scalar;
}

const smoothing = z.strictObject({ labelSmoothing: z.number().min(0).max(1).default(0) });
const none = z.strictObject({});

export const losses = new Registry<Loss>('config.loss.name');

function elementwise(task: Task, of: (targets: tf.Tensor, outputs: tf.Tensor) => tf.Tensor): Loss {
  return { task, of: (targets, outputs) => of(tf.reshape(targets, outputs.shape), outputs) as tf.Scalar };
}

losses.add('softmaxCrossEntropy', (options) => {
  const { labelSmoothing } = parseOptions(smoothing, options, 'config.loss');
  return {
    task: 'multiclass',
    of(targets, logits) {
      const classes = logits.shape.at(-1) ?? 0;
      const labels = targets.dataSync();
      // Built here because `tf.oneHot` turns a label that is out of range into a row of zeros, and says nothing.
      const wanted = new Float32Array(labels.length * classes).fill(labelSmoothing / classes);
      for (const [row, label] of labels.entries()) {
        if (!Number.isInteger(label) || label < 0 || label >= classes) {
          throw new Error(`A target is ${label}, but the model's classes are 0 to ${classes - 1}`);
        }
        wanted[row * classes + label] = 1 - labelSmoothing + labelSmoothing / classes;
      }
      return tf.div(tf.sum(tf.mul(tf.tensor(wanted, logits.shape), tf.logSoftmax(logits))), -labels.length);
    },
  };
});

losses.add('sigmoidCrossEntropy', (options) => {
  const { labelSmoothing } = parseOptions(smoothing, options, 'config.loss');
  return elementwise('binary', (targets, logits) =>
    tf.losses.sigmoidCrossEntropy(targets, logits, undefined, labelSmoothing),
  );
});

losses.add('meanSquaredError', (options) => {
  parseOptions(none, options, 'config.loss');
  return elementwise('regression', tf.losses.meanSquaredError);
});

losses.add('meanAbsoluteError', (options) => {
  parseOptions(none, options, 'config.loss');
  return elementwise('regression', tf.losses.absoluteDifference);
});

losses.add('huber', (options) => {
  const { delta } = parseOptions(z.strictObject({ delta: z.number().positive().default(1) }), options, 'config.loss');
  return elementwise('regression', (targets, outputs) => tf.losses.huberLoss(targets, outputs, undefined, delta));
});
