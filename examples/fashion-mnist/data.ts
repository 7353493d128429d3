// Fashion-MNIST is by Zalando Research, under the MIT licence: Han Xiao, Kashif Rasul and Roland Vollgraf,
// "Fashion-MNIST: a Novel Image Dataset for Benchmarking Machine Learning Algorithms", 2017.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { arraySplit, type Dataset, type Split, type Values } from 'tunelet/tfjs';

function dataFolder(): string {
  const places = process.env.FASHION_MNIST_DIR
    ? [process.env.FASHION_MNIST_DIR]
    : ['/usr/share/datasets/fashion-mnist', join(import.meta.dirname, '../../.tools/fashion-mnist')];
  const found = places.find((place) => existsSync(join(place, 'train-images-idx3-ubyte.gz')));
  if (found !== undefined) return found;
  throw new Error(`Fashion-MNIST is not in ${places.join(' or ')}. Run "npm start" once, or set FASHION_MNIST_DIR.`);
}

/** An IDX file: the rank in its fourth byte, a big-endian size for each axis, then one byte for each value. */
function readIdx(name: string): Values {
  const bytes = gunzipSync(readFileSync(join(dataFolder(), name)), { chunkSize: 1 << 22 });
  const shape = Array.from({ length: bytes.readUInt8(3) }, (_, axis) => bytes.readUInt32BE(4 + 4 * axis));
  return { shape, data: bytes.subarray(4 + 4 * shape.length) };
}

function readExamples(prefix: 'train' | 't10k'): (start: number, end: number) => Split {
  const images = readIdx(`${prefix}-images-idx3-ubyte.gz`).data;
  const labels = readIdx(`${prefix}-labels-idx1-ubyte.gz`).data;
  return (start, end) =>
    arraySplit(
      { shape: [end - start, 28, 28, 1], data: images.subarray(start * 784, end * 784) },
      { shape: [end - start], data: labels.subarray(start, end) },
      1 / 255,
    );
}

/** The last 5,000 training images are the validation set, so the test images stay unseen. */
export function fashionMnist(): Dataset {
  const examples = readExamples('train');
  return { train: examples(0, 55_000), val: examples(55_000, 60_000), inputShape: [28, 28, 1], outputs: 10 };
}

export const testImages = (): Split => readExamples('t10k')(0, 10_000);
