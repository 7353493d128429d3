import type { Point, Space } from '../space/space.ts';

/** For a kernel: which of the space's axes, and of the further inputs, have no order. */
export function unorderedInputs({ axes }: Space, ...further: ('ordered' | 'unordered')[]): Uint8Array {
  return Uint8Array.from(
    [...axes.map(({ ordered }) => !ordered), ...further.map((kind) => kind === 'unordered')],
    Number,
  );
}

/** A model's input: the point's positions, with a fixed one for an inactive parameter, and then the further inputs. */
export function inputOf(point: Point, unordered: Uint8Array, ...further: number[]): Float64Array {
  const x = new Float64Array(unordered.length);
  for (let i = 0; i < x.length; i++) {
    const inactive = unordered[i] ? -1 : 0.5;
    const position = (i < point.length ? point[i] : further[i - point.length]) as number;
    x[i] = Number.isNaN(position) ? inactive : position;
  }
  return x;
}
