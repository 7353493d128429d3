import { expect, test } from 'vitest';
import { cube, ended, parametersOf, requestOf, search } from '../fixtures/searches.ts';
import { suggest } from '../index.ts';
import { median } from '../numerics/statistics.ts';

const SEEDS = [0, 1, 2, 3, 4, 5, 6];

const usualBest = (fields, loss) =>
  median(SEEDS.map((seed) => Math.min(...search({ algorithm: 'gp', ...fields, seed }, loss).map(loss))));

test('gp leaves a plateau of tied results', () => {
  // An accuracy at chance, in all but a twentieth of the space.
  const loss = ({ x0, x1 }) => Math.min(0.9, 60 * ((x0 - 0.8) ** 2 + (x1 - 0.3) ** 2));
  expect(usualBest({ parameters: cube(2), trials: 40 }, loss)).toBeLessThan(0.05);
});

test('gp finds a best value that lies on a bound', () => {
  const loss = ({ x0, x1, x2 }) => 1 - x0 + x1 + (x2 - 0.4) ** 2;
  expect(usualBest({ parameters: cube(3), trials: 20 }, loss)).toBeLessThan(0.005);
});

test.each(SEEDS)('gp learns from trials that all lie outside a narrowed range (seed %d)', (seed) => {
  const history = [-3, -2, -1, -0.5, -0.1, 1.1, 1.5, 2, 3, 4].map((x0) => ended({ x0 }, (x0 - 0.7) ** 2));
  const { x0 } = suggest(requestOf({ algorithm: 'gp', seed, parameters: cube(1), history, edited: { skipped: 0 } }));
  expect(Math.abs(x0 - 0.7)).toBeLessThan(0.15);
});

const bowl = (values) => Object.values(values).reduce((sum, x) => sum + (x - 0.3) ** 2, 0);

function withDefaults(value) {
  const parameters = parametersOf(...cube(6).map((parameter) => ({ ...parameter, default: value })));
  return { parameters, initial: [Object.fromEntries(parameters.map(({ name }) => [name, value]))] };
}

test('the first trials of the model stay near good defaults', () => {
  const usualLoss = (fields) =>
    median(SEEDS.flatMap((seed) => search({ algorithm: 'gp', ...fields, trials: 10, seed }, bowl).slice(5)).map(bowl));
  const good = withDefaults(0.35);
  expect(usualLoss(good)).toBeLessThan(usualLoss({ ...good, parameters: cube(6) }) / 2);
});

test('bad defaults do not keep the search from the best', () => {
  expect(usualBest({ ...withDefaults(0.95), trials: 35 }, bowl)).toBeLessThan(0.01);
});
