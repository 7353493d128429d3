import { readFileSync, writeFileSync } from 'node:fs';
import type { Example } from '../models/dataset.ts';

/** Images are halved to 14 by 14. A record is those pixels, then the label. */
export const PIXELS = 14 * 14;
const RECORD = PIXELS + 1;
const SIZES = { training: 16_000, validation: 1000, test: 5000 };

export type Images = Record<keyof typeof SIZES, Example[]>;

/** 28 by 28 bytes an image, and a byte a label. */
export interface RawImages {
  images: Uint8Array;
  labels: Uint8Array;
}

function records({ images, labels }: RawImages, count: number): Uint8Array {
  return new Uint8Array(count * RECORD).map((_, at) => {
    const [image, pixel] = [Math.floor(at / RECORD), at % RECORD];
    if (pixel === PIXELS) return labels[image] as number;
    const corner = image * 784 + Math.floor(pixel / 14) * 56 + (pixel % 14) * 2;
    return [0, 1, 28, 29].reduce((total, offset) => total + (images[corner + offset] as number), 0) / 4;
  });
}

/** Writes the subset once, so that no trial has to unpack the whole data set. */
export function writeImages(file: string, train: RawImages, test: RawImages): void {
  writeFileSync(file, Buffer.concat([records(train, SIZES.training + SIZES.validation), records(test, SIZES.test)]));
}

export function readImages(file: string): Images {
  const bytes = readFileSync(file);
  const pixels = new Float64Array(bytes.length);
  for (let i = 0; i < bytes.length; i++) pixels[i] = ((bytes[i] as number) - 73) / 80;
  const examples = Array.from({ length: bytes.length / RECORD }, (_, i) => ({
    x: pixels.subarray(i * RECORD, i * RECORD + PIXELS),
    y: bytes[i * RECORD + PIXELS] as number,
  }));
  return {
    training: examples.splice(0, SIZES.training),
    validation: examples.splice(0, SIZES.validation),
    test: examples,
  };
}
