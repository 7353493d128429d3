import { createHash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as tf from '@tensorflow/tfjs';
import { type NamedValues, readSafetensors } from './safetensors.ts';

export const MODEL_FILE = 'model.safetensors';

export type NamedVariables = Map<string, tf.Variable>;

/**
 * TensorFlow.js numbers unnamed layers by a counter of the whole process (`dense_Dense7/kernel`). These names count
 * within the model (`dense_1/kernel`), so that each build of it has the same ones.
 */
function stableNames(names: string[]): string[] {
  const layers = new Map<string, string>();
  const uses = new Map<string, number>();
  const numbered = (name: string): string => {
    const count = uses.get(name) ?? 0;
    uses.set(name, count + 1);
    return count === 0 ? name : `${name}_${count}`;
  };
  const rename = (layer: string): string => {
    const kind = /^([a-z0-9_]+)_[A-Z][A-Za-z0-9]*\d$/.exec(layer)?.[1];
    if (kind !== undefined && !layers.has(layer)) layers.set(layer, numbered(kind));
    return layers.get(layer) ?? layer;
  };
  return names.map((name) => numbered(name.replace(/[^/]+(?=\/)/g, rename)));
}

export function variablesOf(model: tf.LayersModel): NamedVariables {
  // `model.weights` puts frozen weights last, so freezing a layer would renumber the others.
  const weightsOf = (layer: tf.layers.Layer): tf.LayerVariable[] =>
    layer instanceof tf.LayersModel ? layer.layers.flatMap(weightsOf) : layer.weights;
  const weights = [...new Set(weightsOf(model))];
  const names = stableNames(weights.map((weight) => weight.originalName));
  return new Map(weights.map((weight, index) => [names[index] as string, weight.read() as tf.Variable]));
}

export function valuesOf(tensors: Map<string, tf.Tensor>): NamedValues {
  return new Map([...tensors].map(([name, tensor]) => [name, { shape: tensor.shape, data: tensor.dataSync() }]));
}

/** A description of each variable that `values` cannot fill. */
export function unfillable(variables: NamedVariables, values: NamedValues): string[] {
  return [...variables].flatMap(([name, variable]) => {
    const shape = values.get(name)?.shape;
    if (shape === undefined) return [`${name} is missing`];
    return tf.util.arraysEqual(shape, variable.shape) ? [] : [`${name} is [${shape}], not [${variable.shape}]`];
  });
}

/** As `unfillable`, and also each value that no variable would take. */
export function differences(variables: NamedVariables, values: NamedValues): string[] {
  const extra = [...values.keys()].filter((name) => !variables.has(name));
  return [...unfillable(variables, values), ...extra.map((name) => `the model has no ${name}`)];
}

/** Fills the variables whose name and shape fit, and leaves the others. */
export function assignValues(variables: NamedVariables, values: NamedValues): void {
  for (const [name, variable] of variables) {
    const found = values.get(name);
    if (found === undefined || !tf.util.arraysEqual(found.shape, variable.shape)) continue;
    tf.tidy(() => variable.assign(tf.tensor(found.data, found.shape, variable.dtype)));
  }
}

/** 48 bits of a hash of the weights: a whole number that a metric can represent exactly. */
export function fingerprint(values: NamedValues): number {
  const hash = createHash('sha256');
  for (const name of [...values.keys()].sort()) hash.update(name).update(values.get(name)?.data ?? '');
  return hash.digest().readUIntBE(0, 6);
}

/** Reads a safetensors file, the folder of a checkpoint or an export, or the `model.json` of TensorFlow.js. */
export async function readWeights(path: string): Promise<NamedValues> {
  if (path.endsWith('.json')) return readLayersFormat(path);
  return readSafetensors((await stat(path)).isDirectory() ? join(path, MODEL_FILE) : path);
}

async function readLayersFormat(path: string): Promise<NamedValues> {
  const manifest: tf.io.WeightsManifestConfig | undefined = JSON.parse(await readFile(path, 'utf8')).weightsManifest;
  if (manifest === undefined) throw new Error(`${path} has no weightsManifest, so it is not a model.json with weights`);
  const shards = await Promise.all(
    manifest.flatMap((group) => group.paths).map((shard) => readFile(join(dirname(path), shard))),
  );
  const specs = manifest.flatMap((group) => group.weights);
  const tensors = tf.io.decodeWeights(new Uint8Array(Buffer.concat(shards)).buffer, specs);
  const names = stableNames(Object.keys(tensors));
  const values = valuesOf(new Map(Object.values(tensors).map((tensor, index) => [names[index] as string, tensor])));
  tf.dispose(tensors);
  return values;
}
