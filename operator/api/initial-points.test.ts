import { expect, test } from 'vitest';
import { hasBaseline, initialPoints } from './initial-points.ts';

const optimizer = { name: 'optimizer', choice: ['sgd', 'adam'], default: 'adam' };
const momentum = { name: 'momentum', float: { min: 0, max: 1 }, when: { parameter: 'optimizer', in: ['sgd'] } };
const depth = { name: 'depth', choice: [null, 3] };

test.each([
  ['no default', [depth], [], false],
  ['an inactive parameter needs none', [optimizer, momentum], [{ optimizer: 'adam' }], true],
  ['and its own is not used', [optimizer, { ...momentum, default: 0.9 }], [{ optimizer: 'adam' }], true],
  ['an active one lacks it', [{ ...optimizer, default: 'sgd' }, momentum], [{ optimizer: 'sgd' }], false],
  ['kubectl has dropped a null', [optimizer, depth], [{ optimizer: 'adam', depth: null }], true],
])('%s', (_, parameters, points, isWhole) => {
  expect([initialPoints({ parameters, search: {} }), hasBaseline(parameters)]).toEqual([points, isWhole]);
});

test('the defaults come before search.initial, and do not run twice', () => {
  const initial = [{ optimizer: 'sgd' }, { optimizer: 'adam' }];
  expect(initialPoints({ parameters: [optimizer], search: { initial } })).toEqual(initial.toReversed());
});
