import { mixBits, type Random } from '../random-source.ts';

const BITS = 32;

/** Joe and Kuo's (2008) numbers for dimensions 2 to 32: a primitive polynomial, then its first direction numbers. */
const POLYNOMIALS: [number, ...number[]][] = [
  [3, 1],
  [7, 1, 3],
  [11, 1, 3, 1],
  [13, 1, 1, 1],
  [19, 1, 1, 3, 3],
  [25, 1, 3, 5, 13],
  [37, 1, 1, 5, 5, 17],
  [41, 1, 1, 5, 5, 5],
  [47, 1, 1, 7, 11, 19],
  [55, 1, 1, 5, 1, 1],
  [59, 1, 1, 1, 3, 11],
  [61, 1, 3, 5, 5, 31],
  [67, 1, 3, 3, 9, 7, 49],
  [91, 1, 1, 1, 15, 21, 21],
  [97, 1, 3, 1, 13, 27, 49],
  [103, 1, 1, 1, 15, 7, 5],
  [109, 1, 3, 1, 15, 13, 25],
  [115, 1, 1, 5, 5, 19, 61],
  [131, 1, 3, 7, 11, 23, 15, 103],
  [137, 1, 3, 7, 13, 13, 15, 69],
  [143, 1, 1, 3, 13, 7, 35, 63],
  [145, 1, 3, 5, 9, 1, 25, 53],
  [157, 1, 3, 1, 13, 9, 35, 107],
  [167, 1, 3, 1, 5, 27, 61, 31],
  [171, 1, 1, 5, 11, 19, 41, 61],
  [185, 1, 3, 5, 3, 3, 13, 69],
  [191, 1, 1, 7, 13, 1, 19, 1],
  [193, 1, 3, 7, 5, 13, 19, 59],
  [203, 1, 1, 3, 9, 25, 29, 41],
  [211, 1, 3, 5, 13, 23, 1, 55],
  [213, 1, 3, 7, 3, 13, 59, 17],
];

function directionsOf([polynomial, ...first]: [number, ...number[]]): Int32Array {
  const degree = first.length;
  const directions = new Int32Array(BITS);
  directions.set(first.map((number, bit) => number << (BITS - 1 - bit)));
  for (let bit = degree; bit < BITS; bit++) {
    let next = (directions[bit - degree] as number) >>> degree;
    for (let back = 1; back <= degree; back++) {
      if ((polynomial >>> (degree - back)) & 1) next ^= directions[bit - back] as number;
    }
    directions[bit] = next;
  }
  return directions;
}

const DIRECTIONS = [
  Int32Array.from({ length: BITS }, (_, bit) => 1 << (BITS - 1 - bit)),
  ...POLYNOMIALS.map(directionsOf),
];

/** One coordinate of the plain sequence, in units of 2⁻³². */
export function sobolWord(index: number, dimension: number): number {
  const directions = DIRECTIONS[dimension] as Int32Array;
  return directions.reduce((word, direction, bit) => ((index >>> bit) & 1 ? word ^ direction : word), 0) >>> 0;
}

/** Owen's scrambling: each bit is flipped by a hash of the bits above it, which keeps the points stratified. */
function scramble(word: number, key: number): number {
  let flips = 0;
  for (let bit = 0; bit < BITS; bit++) {
    const path = ((word >>> bit) >>> 1) | (1 << (BITS - 1 - bit));
    flips |= (mixBits(mixBits(path) ^ key) & 1) << bit;
  }
  return (word ^ flips) >>> 0;
}

/**
 * Point `index` of a scrambled Sobol sequence, without the points before it. Streams with the same keys give the
 * same sequence. Past the table, dimensions are used again with their points in another order (Burley 2020).
 */
export function sobolPoint(index: number, dimensions: number, keys: Random): Float64Array {
  const point = new Float64Array(dimensions);
  let order = index;
  for (let i = 0; i < dimensions; i++) {
    if (i > 0 && i % DIRECTIONS.length === 0) order = scramble(index, keys.int(2 ** BITS));
    point[i] = (scramble(sobolWord(order, i % DIRECTIONS.length), keys.int(2 ** BITS)) + 0.5) / 2 ** BITS;
  }
  return point;
}
