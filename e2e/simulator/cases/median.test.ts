import { expect, test } from 'vitest';
import { rates, run } from './fixtures/run.ts';

test('median waits for minTrials others, and follows mode min', () => {
  const more = { ...rates(0.1, 0.42, 0.3, 0), objectives: [{ metric: 'score', mode: 'min' }] };
  expect(run({ median: { minTrials: 2 } }, { trials: 4, iterations: 2 }, more).iterations).toEqual([2, 2, 1, 2]);
});
