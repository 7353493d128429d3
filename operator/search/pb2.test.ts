import { expect, test } from 'vitest';
import { cube, parametersOf } from './fixtures/searches.ts';
import { pb2Suggest } from './pb2.ts';
import { seeded } from './random-source.ts';

const parameters = [...cube(2), ...parametersOf({ name: 'half', derived: { from: 'x0', multiply: 0.5 } })];

/** Eight members over six intervals, in which the gain is highest at `peakAt(iteration)`. */
function historyOf(peakAt) {
  const random = seeded('history');
  return Array.from({ length: 48 }, (_, i) => {
    const [iteration, x0, before] = [Math.floor(i / 8), random.uniform(), random.uniform()];
    return {
      iteration,
      values: { x0, x1: 0.4 },
      before,
      after: before + Math.exp(-20 * (x0 - peakAt(iteration)) ** 2),
    };
  });
}

function next(history, fields = {}) {
  const donor = { donorValues: { x0: 0.5, x1: 0.4, half: 0.25 }, iteration: 6, score: 0.5 };
  return pb2Suggest({ parameters, mutate: ['x0'], history, pending: [], random: seeded(1), ...donor, ...fields });
}

test('goes where the gain was highest, inherits the rest and recomputes what is derived', () => {
  const { x0, x1, half } = next(historyOf(() => 0.7));
  expect(Math.abs(x0 - 0.7)).toBeLessThan(0.1);
  expect(x1).toBe(0.4);
  expect(half).toBeCloseTo(x0 / 2, 12);
});

test('follows a best value that has moved', () => {
  expect(Math.abs(next(historyOf((iteration) => (iteration < 4 ? 0.8 : 0.25))).x0 - 0.25)).toBeLessThan(0.15);
});

test('moves aside from a member in training when nothing stands out', () => {
  const history = historyOf(() => 0.5)
    .slice(0, 4)
    .map((interval) => ({ ...interval, after: interval.before }));
  const { x0 } = next(history);
  expect(Math.abs(next(history, { pending: [{ x0, x1: 0.4 }] }).x0 - x0)).toBeGreaterThan(0.03);
});

test('avoids values that diverged', () => {
  const history = historyOf(() => 1).map((seen) => (seen.values.x0 > 0.6 ? { ...seen, after: Number.NaN } : seen));
  expect(next(history).x0).toBeLessThan(0.6);
});

test.each([
  ['no history', []],
  ['only diverged intervals', historyOf(() => Number.NaN)],
])('stays in bounds with %s', (_, history) => {
  expect(Math.abs(next(history).x0 - 0.5)).toBeLessThanOrEqual(0.5);
});
