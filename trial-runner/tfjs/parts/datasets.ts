import { resolve } from 'node:path';
import * as tf from '@tensorflow/tfjs';
import * as z from 'zod';
import { parseOptions } from '../config.ts';
import { elementCount, readSafetensors, type Values } from '../safetensors.ts';
import { Registry } from './registry.ts';

export interface Batch {
  inputs: tf.Tensor;
  /** For `softmaxCrossEntropy` one class number for each example. Otherwise as many values as the model outputs. */
  targets: tf.Tensor;
}

export interface Split {
  size: number;
  /** The trainer disposes of the tensors. Random augmentation belongs here, where `Math.random` is seeded. */
  batch(indices: Int32Array): Batch;
}

export interface Dataset {
  train: Split;
  val?: Split;
  /** Of one example. */
  inputShape: number[];
  /** The number of classes or target values. */
  outputs: number;
}

/** Examples in memory, one in each row. They stay in their compact type, and inputs are multiplied by `scale`. */
export function arraySplit(inputs: Values, targets: Values, scale = 1): Split {
  for (const [name, { shape, data }] of Object.entries({ inputs, targets })) {
    if (elementCount(shape) !== data.length) throw new Error(`${name} has ${data.length} values, not [${shape}]`);
  }
  const size = inputs.shape[0] ?? 0;
  if (size !== targets.shape[0]) throw new Error(`There are ${size} inputs, but ${targets.shape[0]} targets`);
  return { size, batch: (indices) => ({ inputs: rows(inputs, indices, scale), targets: rows(targets, indices, 1) }) };
}

function rows({ shape, data }: Values, indices: Int32Array, scale: number): tf.Tensor {
  const rowShape = shape.slice(1);
  const width = elementCount(rowShape);
  const picked = new Float32Array(indices.length * width);
  for (const [place, row] of indices.entries())
    picked.set(data.subarray(row * width, (row + 1) * width), place * width);
  const tensor = tf.tensor(picked, [indices.length, ...rowShape]);
  return scale === 1 ? tensor : tf.mul(tensor, scale);
}

const fileOptions = z.strictObject({
  file: z.string(),
  outputs: z.int().min(1),
  scale: z.number().default(1),
});

export const datasets = new Registry<Dataset | Promise<Dataset>, [sharedDir: string]>('config.dataset.name');

datasets.add('safetensors', async (options, sharedDir) => {
  const { file, outputs, scale } = parseOptions(fileOptions, options, 'config.dataset');
  const path = resolve(sharedDir, file);
  const tensors = await readSafetensors(path);
  const named = (name: string): Values => {
    const values = tensors.get(name);
    if (values === undefined) throw new Error(`${path} has no tensor ${name}, only ${[...tensors.keys()].join(', ')}`);
    return values;
  };
  const split = (name: string): Split => arraySplit(named(`${name}/inputs`), named(`${name}/targets`), scale);
  const val = tensors.has('val/inputs') ? split('val') : undefined;
  return { train: split('train'), val, inputShape: named('train/inputs').shape.slice(1), outputs };
});
