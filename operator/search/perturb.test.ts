import { expect, test } from 'vitest';
import { parametersOf } from './fixtures/searches.ts';
import { perturb } from './perturb.ts';
import { seeded } from './random-source.ts';

function children(parameters, values, options = {}) {
  const request = { parameters: parametersOf(...parameters), values, mutate: ['a'], resample: 0, factors: [0.8, 1.2] };
  return Array.from({ length: 60 }, (_, seed) => perturb({ ...request, ...options, random: seeded(seed) }));
}

test.each([
  [{ float: { min: 0, max: 1 } }, 0.9, [0.72, 1]],
  [{ float: { min: 0, max: 1 } }, 0, [0, 0.05]],
  [{ float: { min: -1, max: 1 } }, -0.5, [-0.6, -0.4]],
  [{ float: { min: 0.1, max: 0.75, step: 0.1 } }, 0.7, [0.6, 0.7]],
  [{ float: { min: 0.1, max: 0.7, step: 0.1 } }, 0.2, [0.1, 0.3]],
  [{ int: { min: 1, max: 10 } }, 1, [1, 2]],
  [{ int: { min: -3, max: 3 } }, 0, [-1, 1]],
  [{ int: { min: 1, max: 1000, scale: 'log' } }, 100, [80, 120]],
  [{ int: { min: 4, max: 4 } }, 4, [4]],
  [{ normal: { mean: 0, stddev: 1 } }, 2, [1.6, 2.4]],
  [{ normal: { mean: 0, stddev: 1, step: 0.5 } }, 1, [0.5, 1.5]],
  [{ choice: [64, 16, 128, 32] }, 32, [16, 64]],
  [{ choice: [16, 32, 64] }, 64, [32, 64]],
  [{ choice: ['x', 'y', 'z'] }, 'y', ['y']],
])('%j at %j moves to %j', (kind, a, expected) => {
  expect(new Set(children([{ name: 'a', ...kind }], { a }).map((child) => child.a))).toEqual(new Set(expected));
});

test('what is not mutated is inherited, and what is derived follows', () => {
  const parameters = [
    { name: 'a', float: { min: 0, max: 1 } },
    { name: 'b', float: { min: 0, max: 1 } },
    { name: 'c', derived: { from: 'a', multiply: 0.1 } },
  ];
  expect(children(parameters, { a: 0.5, b: 0.3, c: 0.05 }, { factors: [1.2] })[0]).toEqual({ a: 0.6, b: 0.3, c: 0.06 });
});

test('a resampled choice turns its branches on and off', () => {
  const parameters = [
    { name: 'a', choice: ['sgd', 'adam'] },
    { name: 'momentum', choice: [0.5, 0.9], when: { parameter: 'a', in: ['sgd'] } },
    { name: 'beta', choice: [0.99], when: { parameter: 'a', in: ['adam'] } },
  ];
  const made = children(parameters, { a: 'sgd', momentum: 0.9 }, { resample: 1 }).map((child) => JSON.stringify(child));
  expect(new Set(made)).toEqual(new Set(['{"a":"sgd","momentum":0.9}', '{"a":"adam","beta":0.99}']));
});
