import { expect, test } from 'vitest';
import { parametersOf, search } from '../fixtures/searches.ts';
import { deviation, mean } from '../numerics/statistics.ts';

const draws = (algorithm, kind) =>
  search({
    algorithm,
    parameters: parametersOf({ name: 'a', ...kind }, { name: 'b', float: { min: 0, max: 1 } }),
    trials: 2000,
  }).map(({ a }) => a);

test.each([
  [{ float: { min: 1e-5, max: 0.1, scale: 'log' } }, (a) => a < 1e-4],
  [{ int: { min: 1, max: 4 } }, (a) => a === 4],
  [{ float: { min: 0, max: 0.3, step: 0.1 } }, (a) => a === 0],
  [{ choice: ['w', 'x', 'y', 'z'] }, (a) => a === 'z'],
])('a quarter of the draws from %j fall where they should', (kind, holds) => {
  expect(draws('random', kind).filter(holds).length / 2000).toBeCloseTo(0.25, 1);
});

test('a normal parameter has its mean and its deviation', () => {
  const values = draws('sobol', { normal: { mean: 3, stddev: 2 } });
  expect(mean(values)).toBeCloseTo(3, 2);
  expect(deviation(values)).toBeCloseTo(2, 1);
});
