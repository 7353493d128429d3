import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { paretoFront } from './pareto.ts';

test.each([1, 2, 3, 4])('agrees with the definition for %i objectives', async (objectives) => {
  const point = fc.array(fc.nat(5), { minLength: objectives, maxLength: objectives });
  await fc.assert(
    fc.property(fc.array(point), (points) => {
      const beats = (a, j, b, i) => a.every((v, k) => v <= b[k]) && (j < i || a.some((v, k) => v < b[k]));
      const expected = [...points.keys()].filter((i) => !points.some((other, j) => beats(other, j, points[i], i)));
      expect(paretoFront(points, 100).sort((a, b) => a - b)).toEqual(expected);
    }),
  );
});

test('leaves out points that are not finite', () => {
  expect(
    paretoFront(
      [
        [Number.NaN, 0],
        [1, 1],
        [Number.NEGATIVE_INFINITY, 0],
      ],
      10,
    ),
  ).toEqual([1]);
});

test('takes an even subset of a long front, and keeps its ends', () => {
  const line = Array.from({ length: 10_001 }, (_, i) => [i, 1e6 - 100 * i]);
  expect(paretoFront(line, 5)).toEqual([0, 2500, 5000, 7500, 10_000]);
});
