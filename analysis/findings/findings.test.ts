import { expect, test } from 'vitest';
import { cube, parametersOf, search, specOf } from '../../operator/search/fixtures/searches.ts';
import { range } from '../../operator/search/numerics/select.ts';
import { seeded } from '../../operator/search/random-source.ts';
import { findingsOf } from './findings.ts';

/** Runs the real search. A loss of NaN is a crash. */
function findings({ parameters, trials, algorithm = 'random', seed = 1 }, lossOf) {
  const [random, losses] = [seeded('noise', seed), new Map()];
  const loss = (values) => losses.get(values) ?? losses.set(values, lossOf(values, random)).get(values);
  const run = search({ algorithm, parameters, trials, seed }, loss).map((values, number) => ({
    spec: { number, parameters: values },
    status: Number.isNaN(loss(values))
      ? { phase: 'Failed', reason: 'TrainableError' }
      : { phase: 'Succeeded', value: loss(values) },
  }));
  return findingsOf({ spec: specOf({ parameters }), status: { planned: trials } }, run);
}

const keys = (...args) => findings(...args).map(({ key }) => key);
const shareWith = (key, seeds, setup, loss) =>
  range(0, seeds).filter((seed) => keys({ ...setup, seed }, loss).some((one) => one.startsWith(key))).length / seeds;

const MIXED = parametersOf(
  { name: 'lr', float: { min: 0.0001, max: 0.01, scale: 'log' } },
  { name: 'dropout', float: { min: 0, max: 0.5 } },
  { name: 'optimizer', choice: ['sgd', 'adam', 'lamb'] },
);

test.each([
  ['random', 20, 300],
  ['random', 200, 200],
  ['tpe', 60, 100],
  ['gp', 30, 30],
])('pure noise, with crashes at random, gives next to nothing under %s with %d trials', (algorithm, trials, seeds) => {
  const noise = (_, random) => (random.uniform() < 0.1 ? NaN : random.normal());
  expect(shareWith('', seeds, { parameters: MIXED, trials, algorithm }, noise)).toBeLessThanOrEqual(0.01);
});

test.each(['random', 'gp', 'tpe'])(
  'a best value on a bound is found under %s, and no other parameter is blamed',
  (algorithm) => {
    const loss = ({ lr }, random) => (Math.log10(lr) + 1) ** 2 + 0.05 * random.normal();
    const setup = { parameters: MIXED, trials: 40, algorithm };
    expect(shareWith('bound max 0.01 lr', 10, setup, loss)).toBeGreaterThanOrEqual(0.7);
    expect(
      shareWith('bound min 0 dropout', 10, setup, loss) + shareWith('bound max 0.5', 10, setup, loss),
    ).toBeLessThanOrEqual(0.1);
    expect(shareWith('bound m', 10, setup, ({ lr }) => (Math.log10(lr) + 3) ** 2)).toBeLessThanOrEqual(0.1);
  },
);

test('a best value near a bound is not on it, once the search has found worse ones beyond', () => {
  expect(
    shareWith('bound', 10, { parameters: cube(1), trials: 30, algorithm: 'gp' }, ({ x0 }) => (x0 - 0.92) ** 2),
  ).toBe(0);
});

test.each([
  [{ float: { min: 0.001, max: 0.1, scale: 'log' } }, 1, { min: 0.0001, max: 0.1 }],
  [{ float: { min: 0.5, max: 0.9 } }, -1, { min: 0.5, max: 0.99 }],
  [{ float: { min: 0.1, max: 0.9 } }, 1, { min: 0.01, max: 0.9 }],
  [{ int: { min: 2, max: 6 } }, -1, { min: 2, max: 10 }],
  [{ int: { min: 64, max: 256, step: 32 } }, 1, { min: 32, max: 256 }],
])('%j is widened by an edit that keeps its steps', (domain, sign, edit) => {
  const found = findings({ parameters: parametersOf({ name: 'x', ...domain }), trials: 30 }, ({ x }) => sign * x);
  expect(found[0].edit).toEqual({ parameter: 'x', ...edit });
});

test.each(['random', 'gp'])('a choice that always crashes is named under %s', (algorithm) => {
  const loss = ({ optimizer }, random) => (optimizer === 'lamb' ? NaN : random.normal());
  expect(
    shareWith('crash "lamb" optimizer', 10, { parameters: MIXED, trials: 30, algorithm }, loss),
  ).toBeGreaterThanOrEqual(0.7);
});

test('a parameter with no effect is named, but not one that acts only together with another', () => {
  const setup = { parameters: cube(3), trials: 60 };
  const idle = (loss) => keys(setup, loss).filter((key) => key.startsWith('idle'));
  expect(idle(({ x0, x1 }) => (x0 - 0.5) ** 2 + (x1 - 0.4) ** 2)).toEqual(['idle x2']);
  expect(idle(({ x0, x1, x2 }) => (x0 - 0.5) ** 2 + (x1 - 0.5) * (x2 - 0.5))).toEqual([]);
  expect(
    shareWith('idle x2', 10, { ...setup, algorithm: 'gp' }, ({ x0, x1 }) => (x0 - 0.5) ** 2 + (x1 - 0.4) ** 2),
  ).toBeGreaterThanOrEqual(0.3);
});

test('a search that has converged says for how much of its budget', () => {
  const found = findings({ parameters: cube(1), trials: 50, algorithm: 'gp' }, ({ x0 }) => (x0 - 0.3) ** 2);
  expect(found.at(-1).text).toMatch(/in the last 4\d trials, [89]\d% of the budget/);
});
