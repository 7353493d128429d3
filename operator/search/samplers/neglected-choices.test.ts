import { expect, test } from 'vitest';
import { cube, ended, parametersOf, requestOf } from '../fixtures/searches.ts';
import { suggest } from '../index.ts';

test('gp gives a choice that was unlucky early one more trial, with the other values of the best', () => {
  const parameters = [...cube(1), ...parametersOf({ name: 'kind', choice: ['lucky', 'unlucky'] })];
  const history = [
    ended({ x0: 0.99, kind: 'unlucky' }, 50),
    ...Array.from({ length: 23 }, (_, i) => ended({ x0: i / 40, kind: 'lucky' }, (i - 10) ** 2 / 100)),
  ];
  expect(suggest(requestOf({ algorithm: 'gp', parameters, history }))).toEqual({ x0: 0.25, kind: 'unlucky' });
  const answered = history.with(23, ended({ x0: 0.25, kind: 'unlucky' }, 49));
  expect(suggest(requestOf({ algorithm: 'gp', parameters, history: answered })).kind).toBe('lucky');
});
