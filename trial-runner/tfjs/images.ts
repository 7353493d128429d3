import type * as tf from '@tensorflow/tfjs';
import { encode } from 'fast-png';

export interface Png {
  png: Uint8Array;
  height: number;
  width: number;
}

/** From `[height, width]` or `[height, width, channels]`. Floats run from 0 to 1, and integers from 0 to 255. */
export function toPng(image: tf.Tensor): Png {
  const [height = 0, width = 0, channels = 1] = image.shape;
  if (image.rank > 3 || height * width === 0 || ![1, 3, 4].includes(channels)) {
    throw new Error(`An image is [height, width] or [height, width, 1 | 3 | 4], not [${image.shape}]`);
  }
  const scale = image.dtype === 'int32' ? 1 : 255;
  const data = Uint8ClampedArray.from(image.dataSync(), (value) => value * scale);
  return { png: encode({ width, height, channels, data }), height, width };
}
