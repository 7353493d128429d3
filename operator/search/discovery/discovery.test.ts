import { expect, test } from 'vitest';
import type { Parameter } from '../../api/parameter.ts';
import { DiscoveredSpace } from './discovered-space.ts';
import { bestOfStudy, OBJECTIVES, runTrial } from './fixtures/study.ts';

function spaceOf(
  trials: { space: Parameter[]; values?: Record<string, never> | object }[],
  order = [...trials.keys()],
) {
  const discovered = new DiscoveredSpace();
  for (const number of order) {
    const { space, values = {} } = trials[number];
    discovered.add(number, space);
    discovered.addComplete(space, { ...values });
  }
  return discovered.parameters([]);
}

const randomTrials = (objective) => Array.from({ length: 40 }, (_, seed) => runTrial(objective, {}, seed));
const conditions = (parameters) => Object.fromEntries(parameters.map(({ name, when }) => [name, when]));

test('finds which value of which parameter turns another one on', () => {
  expect(conditions(spaceOf(randomTrials(OBJECTIVES.branches)))).toEqual({
    momentum: { parameter: 'optimizer', in: ['sgd'] },
    beta1: { parameter: 'optimizer', in: ['adam'] },
    beta2: { parameter: 'optimizer', in: ['adam'] },
  });
  expect(conditions(spaceOf(randomTrials(OBJECTIVES.layers)))).toEqual({
    units1: { parameter: 'layers', in: [2, 3, 4] },
    units2: { parameter: 'layers', in: [3, 4] },
    units3: { parameter: 'layers', in: [4] },
  });
});

test('a condition that no discrete parameter explains leaves the parameter always offered', () => {
  const objective = (trial) =>
    trial.choice('kind', ['a', 'b']).length + (trial.float('x', 0, 1) > 0.5 ? trial.float('y', 0, 1) : 0);
  expect(spaceOf(randomTrials(objective)).find(({ name }) => name === 'y')).toEqual({
    name: 'y',
    float: { min: 0, max: 1, scale: 'linear' },
  });
});

test('the space covers every range, and keeps a step only where all agree on it', () => {
  const int = (name, min, max, step): Parameter => ({ name, int: { min, max, step, scale: 'linear' } });
  const trials = [
    { space: [int('a', 8, 16, 4), int('b', 0, 8, 4)] },
    { space: [int('a', 0, 12, 4), int('b', 2, 10, 4)] },
  ];
  expect(spaceOf(trials)).toEqual([int('a', 0, 16, 4), int('b', 0, 10, undefined)]);
});

test.each(Object.entries(OBJECTIVES))('%s: the order in which trials are loaded does not matter', (_, objective) => {
  const trials = randomTrials(objective);
  expect(spaceOf(trials, [...trials.keys()].reverse())).toEqual(spaceOf(trials));
});

test.each(Object.entries(OBJECTIVES))('%s: the search beats random on the space that it discovers', (_, objective) => {
  const median = (algorithm) =>
    [1, 2, 3, 4, 5].map((seed) => bestOfStudy(objective, algorithm, 35, seed)).sort((a, b) => a - b)[2];
  const random = median('random');
  expect(median('gp')).toBeLessThan(random / 3);
  expect(median('tpe')).toBeLessThan(random / 2);
});
