import { expect, test } from 'vitest';
import { distinct, parametersOf, requestOf, search } from './fixtures/searches.ts';
import { gridSize, suggest } from './index.ts';
import { gridOf } from './space/grid.ts';

const grid = (parameters, initial = []) =>
  search({ algorithm: 'grid', parameters, initial, trials: 1000, parallel: 3 });

test.each([
  [{ float: { min: 0.1, max: 0.7, step: 0.1 } }, '[0.1,0.2,0.3,0.4,0.5,0.6,0.7]'],
  [{ float: { min: -0.3, max: 0.15, step: 0.1 } }, '[-0.3,-0.2,-0.1,0,0.1]'],
  [{ float: { min: 1e-9, max: 3e-9, step: 1e-9 } }, '[1e-9,2e-9,3e-9]'],
  [{ float: { min: 1, max: 2, step: 5 } }, '[1]'],
  [{ choice: [64, 16, 64] }, '[64,16]'],
])('%j gives %s', (kind, written) => {
  expect(JSON.stringify(grid(parametersOf({ name: 'a', ...kind })).map(({ a }) => a))).toBe(written);
});

test('1 to 50 by 10 with two strings gives ten trials, each once', () => {
  const parameters = parametersOf({ name: 'a', int: { min: 1, max: 50, step: 10 } }, { name: 'b', choice: ['x', 'y'] });
  expect(grid(parameters)).toEqual(
    [1, 11, 21, 31, 41].flatMap((a) => [
      { a, b: 'x' },
      { a, b: 'y' },
    ]),
  );
});

test('a branch multiplies only the values that turn it on', () => {
  const parameters = parametersOf(
    { name: 'degree', choice: [2, 3], when: { parameter: 'kernel', in: ['poly'] } },
    { name: 'model', choice: ['linear', 'svm', 'tree', 'net'] },
    { name: 'kernel', choice: ['poly', 'rbf'], when: { parameter: 'model', in: ['svm'] } },
    { name: 'c', int: { min: 1, max: 2 }, when: { parameter: 'model', in: ['svm', 'net'] } },
    { name: 'tenth', derived: { from: 'degree', multiply: 0.1 } },
  );
  const cells = grid(parameters);
  expect([gridSize(parameters), cells.length, distinct(cells)]).toEqual([10, 10, 10]);
  expect(cells).toContainEqual({ model: 'svm', kernel: 'poly', degree: 3, tenth: 0.3, c: 2 });
  expect(cells).toContainEqual({ model: 'tree' });
  expect(cells.map(gridOf(parameters).indexOf)).toEqual([...cells.keys()]);
});

test('an initial point that is on the grid is not run again', () => {
  const parameters = parametersOf({ name: 'a', float: { min: 1, max: 4, step: 1 } });
  expect(grid(parameters, [{ a: 3 }, { a: 2.5 }, { a: 1 }]).map(({ a }) => a)).toEqual([3, 2.5, 1, 2, 4]);
});

test('a grid too large to count still gives its points', () => {
  const parameters = parametersOf(
    ...Array.from({ length: 256 }, (_, i) => ({ name: `p${i}`, int: { min: 0, max: 999 } })),
  );
  expect(gridSize(parameters)).toBe(Number.MAX_SAFE_INTEGER);
  expect(suggest(requestOf({ algorithm: 'grid', parameters, number: 99_123 }))).toMatchObject({
    p0: 0,
    p254: 99,
    p255: 123,
  });
});

test('a continuous parameter is refused by name', () => {
  const parameters = parametersOf({ name: 'rate', float: { min: 0, max: 1 } });
  expect(gridSize(parameters)).toBeUndefined();
  expect(() => grid(parameters)).toThrow(/"rate": give it a step/);
});
