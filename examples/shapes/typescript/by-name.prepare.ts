// Writes synthetic one-hot DNA into the folder that it is given. Every second sequence contains a motif.
import { join } from 'node:path';
import { type Values, writeSafetensors } from 'tunelet/tfjs';

const LENGTH = 16;
const MOTIF = 'TATAAT';

function encode(split: string, size: number): [string, Values][] {
  const labels = Uint8Array.from({ length: size }, (_, index) => index % 2);
  const oneHot = [...labels].flatMap((label) => {
    const bases = Array.from({ length: LENGTH }, () => 'ACGT'.charAt(4 * Math.random()));
    if (label === 1) bases.splice(Math.floor(Math.random() * (LENGTH - MOTIF.length)), MOTIF.length, ...MOTIF);
    return bases.flatMap((base) => [...'ACGT'].map((letter) => Number(letter === base)));
  });
  return [
    [`${split}/inputs`, { shape: [size, LENGTH, 4], data: Uint8Array.from(oneHot) }],
    [`${split}/targets`, { shape: [size], data: labels }],
  ];
}

const tensors = new Map([...encode('train', 512), ...encode('val', 128)]);
await writeSafetensors(join(process.argv[2] ?? '.', 'sequences.safetensors'), tensors);
