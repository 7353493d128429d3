import { expect, test } from 'vitest';
import { cube, specOf } from './fixtures/searches.ts';
import { pickAlgorithm, plannedTrials } from './index.ts';

const six = [{ name: 'a', choice: [1, 2, 3, 4, 5, 6] }];
const gridded = [{ ...six[0], grid: true }];
const mixed = [...cube(2), ...six];
const pbt = { pbt: { interval: 1 } };

test.each([
  ['a finite space with no budget', { parameters: six }, 'grid', 6],
  ['a finite space within the budget', { parameters: six, budget: { trials: 100 } }, 'grid', 6],
  ['a finite space larger than the budget', { parameters: six, budget: { trials: 5 } }, 'gp', 5],
  ['a finite space with a duration', { parameters: six, budget: { duration: '1h' } }, 'gp', undefined],
  ['a requested grid with a smaller budget', { parameters: gridded, budget: { trials: 4 } }, 'grid', 4],
  ['a grid with initial points', { parameters: six, search: { initial: [{ a: 2 }, { a: 2 }] } }, 'grid', 7],
  ['one sample crossed with a grid', { parameters: [...cube(1), ...gridded] }, 'gp', 6],
  ['no parameters', {}, 'grid', 1],
  ['repeats with no parameters', { budget: { trials: 3 } }, 'random', 3],
  ['a population larger than its space', { parameters: six, scheduler: pbt, budget: { trials: 8 } }, 'sobol', 8],
  ['no objective', { parameters: mixed, objectives: [], budget: { trials: 8 } }, 'sobol', 8],
  ['asha', { parameters: mixed, scheduler: { asha: {} }, budget: { trials: 200 } }, 'gp', 200],
  ['many trials', { parameters: mixed, budget: { trials: 5000 } }, 'tpe', 5000],
  ['many trials of floats', { parameters: cube(5), budget: { trials: 5000 } }, 'cmaes', 5000],
  ['many parameters', { parameters: cube(100), budget: { trials: 50 } }, 'tpe', 50],
  ['a named algorithm', { parameters: six, search: { algorithm: 'tpe' }, budget: { trials: 9 } }, 'tpe', 9],
])('%s', (_, fields, algorithm, trials) => {
  const spec = specOf(fields);
  expect([pickAlgorithm(spec), plannedTrials(spec, pickAlgorithm(spec))]).toEqual([algorithm, trials]);
});
