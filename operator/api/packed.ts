import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Trial } from './trial.ts';

// As objects, 100,000 trials with many parameters and metrics take over a gigabyte. Packed, they take a fifth of that,
// and outside the JavaScript heap, which the garbage collector lets grow to a multiple of what is in use.

export type TrialContent = Pick<Trial, 'spec' | 'status'>;
export type PackedTrial = Uint8Array;

const FASTEST = { level: 1, memLevel: 4, windowBits: 12, chunkSize: 4096 };

export function pack({ spec, status }: TrialContent): PackedTrial {
  // The copy frees the larger buffer of which zlib returns a part.
  return new Uint8Array(deflateRawSync(JSON.stringify({ spec, status }), FASTEST));
}

export function unpack(packed: PackedTrial): TrialContent {
  return JSON.parse(inflateRawSync(packed, FASTEST).toString());
}
