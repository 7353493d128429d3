import { describe, expect, test } from 'vitest';
import { cube, ended, parametersOf, requestOf, search, specOf } from './fixtures/searches.ts';
import { suggest } from './index.ts';
import { median } from './numerics/statistics.ts';
import { paretoFront } from './pareto.ts';

const SEEDS = [0, 1, 2];
const bowl = (values) => Object.values(values).reduce((sum, x, i) => sum + (x - (i % 2 ? 0.8 : 0.2)) ** 2, 0);
const spread = (trials) => search({ algorithm: 'sobol', parameters: cube(2), trials });
const lowest = (fields, loss) => median(SEEDS.map((seed) => Math.min(...search({ ...fields, seed }, loss).map(loss))));

describe.each([
  ['gp', 30],
  ['tpe', 60],
  ['cmaes', 120],
])('%s', (algorithm, trials) => {
  test('beats random search', () => {
    const fields = { parameters: cube(4), trials, parallel: 2 };
    expect(lowest({ ...fields, algorithm }, bowl)).toBeLessThan(lowest({ ...fields, algorithm: 'random' }, bowl) / 3);
  });

  test('maximises as it minimises', () => {
    const fields = { algorithm, parameters: cube(2), trials: 15 };
    const { objectives } = specOf({ objectives: [{ metric: 'score', mode: 'max' }] });
    expect(search({ ...fields, objectives }, (values) => -bowl(values))).toEqual(search(fields, bowl));
  });

  test('stays away from a cliff that covers most of the space, and finds its edge', () => {
    const cliff = ({ x0, x1 }) => (x0 > 0.35 ? Number.NaN : 0.35 - x0 + (x1 - 0.6) ** 2);
    const late = SEEDS.flatMap((seed) =>
      search({ algorithm, seed, parameters: cube(2), trials }, cliff)
        .slice(trials / 2)
        .map(cliff),
    );
    expect(late.filter(Number.isNaN).length / late.length).toBeLessThan(0.45);
    expect(median(late.filter(Number.isFinite))).toBeLessThan(0.1);
  });

  test('finds the good branch and the good choice', () => {
    const parameters = parametersOf(
      { name: 'kind', choice: ['a', 'b', 'c'] },
      { name: 'rate', float: { min: 1e-6, max: 1, scale: 'log' }, when: { parameter: 'kind', in: ['c'] } },
      { name: 'depth', int: { min: 1, max: 200 }, when: { parameter: 'kind', in: ['a', 'b'] } },
    );
    const loss = ({ rate, depth }) => (rate ? 0.05 * (Math.log10(rate) + 4) ** 2 : 1 + depth / 200);
    const late = search({ algorithm, parameters, trials }, loss).slice(trials / 2);
    // A random trial is this good one time in nine.
    expect(late.filter((values) => loss(values) < 0.05).length / late.length).toBeGreaterThan(1 / 3);
  });

  test('begins a warm start with the earlier best that fits the new space, and stays near it', () => {
    const prior = [
      ended({ x0: 7, x1: 0.5 }, -1),
      ended({ other: 1 }, -1),
      ...spread(32).map((values) => ended({ ...values, dropped: 'x' }, 1000 * bowl(values))),
    ];
    const warm = search({ algorithm, parameters: cube(2), prior, trials: 10 }, bowl).map(bowl);
    expect(warm[0]).toBe(Math.min(...spread(32).map(bowl)));
    expect(median(warm.slice(3))).toBeLessThan(median(spread(32).map(bowl)) / 3);
  });

  test('learns from trials that were stopped at the first rung', () => {
    const history = spread(48).map((parameters) => {
      const value = 5 + bowl(parameters);
      return { parameters, state: 'stopped', values: [value], iteration: 1, rungs: [{ iteration: 1, value }] };
    });
    const next = [0, 1, 2, 3, 4].map((seed) =>
      bowl(suggest(requestOf({ algorithm, seed, parameters: cube(2), history }))),
    );
    expect(median(next)).toBeLessThan(median(spread(48).map(bowl)) / 3);
  });

  test('explores the whole front of two objectives', () => {
    const { objectives } = specOf({
      objectives: [
        { metric: 'a', mode: 'min' },
        { metric: 'b', mode: 'min' },
      ],
    });
    const losses = ({ x0, ...rest }) => [x0 + 4 * bowl(rest), 1000 * (1 - x0 ** 2 + 4 * bowl(rest))];
    const covered = (name, seed) => {
      const points = search(
        { algorithm: name, seed, objectives, parameters: cube(4), trials: 1.5 * trials },
        losses,
      ).map(losses);
      const front = paretoFront(points, 1000)
        .map((i) => points[i])
        .filter(([a, b]) => a < 1.5 && b < 1500);
      return front.reduce((area, [a, b], i) => area + ((front[i + 1]?.[0] ?? 1.5) - a) * (1.5 - b / 1000), 0);
    };
    const [ours, random] = [algorithm, 'random'].map((name) => median(SEEDS.map((seed) => covered(name, seed))));
    expect(ours).toBeGreaterThan(1.1 * random);
  });
});

test('gp keeps away from a trial that is running where it would have gone', () => {
  const history = spread(6).map((values) => ended(values, bowl(values)));
  const request = requestOf({ algorithm: 'gp', parameters: cube(2), history });
  const first = suggest(request);
  const second = suggest({ ...request, history: [...history, { parameters: first, state: 'running', iteration: 0 }] });
  expect(Math.hypot(first.x0 - second.x0, first.x1 - second.x1)).toBeGreaterThan(0.05);
});

test('gp is not misled by a few enormous losses', () => {
  const loss = (values) => (values.x0 > 0.7 ? 1e30 : bowl(values));
  expect(lowest({ algorithm: 'gp', parameters: cube(2), trials: 30 }, loss)).toBeLessThan(0.002);
});

test('cmaes learns the shape of a narrow slanted valley', () => {
  const valley = ({ x0, x1 }) => (x0 + x1 - 0.7) ** 2 + 1e4 * (x0 - x1 - 0.1) ** 2;
  expect(lowest({ algorithm: 'cmaes', parameters: cube(2), trials: 400 }, valley)).toBeLessThan(1e-6);
});
