import * as tf from '@tensorflow/tfjs';
import * as z from 'zod';
import { parseOptions } from '../config.ts';
import type { Dataset } from './datasets.ts';
import { Registry } from './registry.ts';

const size = z.int().min(1);
const sizes = z.union([size.transform((one) => [one]), z.array(size)]);
const mlpOptions = z.strictObject({
  units: sizes.default([128]),
  activation: z.enum(['relu', 'elu', 'selu', 'gelu', 'swish', 'tanh', 'sigmoid']).default('relu'),
  dropout: z.number().min(0).lt(1).nullish(),
});
const cnnOptions = mlpOptions.extend({ filters: sizes.default([16, 32]), kernelSize: size.default(3) });

function head({ units, activation, dropout }: z.output<typeof mlpOptions>, outputs: number): tf.layers.Layer[] {
  const hidden = units.flatMap((width, index) => [
    tf.layers.dense({ name: `hidden${index}`, units: width, activation }),
    ...(dropout ? [tf.layers.dropout({ rate: dropout })] : []),
  ]);
  return [...hidden, tf.layers.dense({ name: 'output', units: outputs })];
}

function chain(inputShape: number[], layers: tf.layers.Layer[]): tf.LayersModel {
  const inputs = tf.input({ shape: inputShape });
  return tf.model({ inputs, outputs: layers.reduce((flow, layer) => layer.apply(flow) as tf.SymbolicTensor, inputs) });
}

/** A model has one input and one output, and a classifier outputs logits. */
export const models = new Registry<tf.LayersModel | Promise<tf.LayersModel>, [data: Dataset]>('config.model.name');

models.add('mlp', (input, { inputShape, outputs }) => {
  const options = parseOptions(mlpOptions, input, 'config.model');
  return chain(inputShape, [...(inputShape.length > 1 ? [tf.layers.flatten()] : []), ...head(options, outputs)]);
});

models.add('cnn', (input, { inputShape, outputs }) => {
  const options = parseOptions(cnnOptions, input, 'config.model');
  if (inputShape.length !== 2 && inputShape.length !== 3) {
    throw new Error(`config.model: a cnn takes [length, channels] or [height, width, channels], not [${inputShape}]`);
  }
  const { kernelSize, activation } = options;
  const blocks = options.filters.flatMap((filters, index): tf.layers.Layer[] => {
    const convolution = { name: `conv${index}`, filters, kernelSize, activation, padding: 'same' } as const;
    return inputShape.length === 2
      ? [tf.layers.conv1d(convolution), tf.layers.maxPooling1d({ poolSize: 2 })]
      : [tf.layers.conv2d(convolution), tf.layers.maxPooling2d({ poolSize: 2 })];
  });
  return chain(inputShape, [...blocks, tf.layers.flatten(), ...head(options, outputs)]);
});
