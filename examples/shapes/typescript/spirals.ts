import { arraySplit, datasets, type Split } from 'tunelet/tfjs';

/** Two interlocking arms in the plane. `Math.random` is seeded here, in the same way for every trial. */
function spirals(size: number): Split {
  const labels = Uint8Array.from({ length: size }, (_, index) => index % 2);
  const points = [...labels].flatMap((arm) => {
    const radius = 0.2 + 1.8 * Math.random();
    const angle = 2.5 * radius + Math.PI * arm + 0.6 * Math.random();
    return [radius * Math.cos(angle), radius * Math.sin(angle)];
  });
  return arraySplit({ shape: [size, 2], data: Float32Array.from(points) }, { shape: [size], data: labels });
}

datasets.add('spirals', () => ({ train: spirals(256), val: spirals(128), inputShape: [2], outputs: 2 }));
