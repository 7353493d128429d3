import { expect, test } from 'vitest';
import { cube, search } from '../fixtures/searches.ts';
import { median } from '../numerics/statistics.ts';

test('gp gets near the lowest of ten thousand local minima', () => {
  const dip = (offset) => 100 * offset ** 2 + 10 * (1 - Math.cos(20 * Math.PI * offset));
  const loss = ({ x0, x1, x2, x3 }) => dip(x0 - 0.31) + dip(x1 - 0.66) + dip(x2 - 0.23) + dip(x3 - 0.58);
  const best = (seed) =>
    Math.min(...search({ algorithm: 'gp', parameters: cube(4), trials: 60, seed }, loss).map(loss));
  expect(median([0, 1, 2, 3, 4, 5, 6].map(best))).toBeLessThan(6);
});
