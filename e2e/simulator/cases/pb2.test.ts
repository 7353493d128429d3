import { expect, test } from 'vitest';
import { run } from './fixtures/run.ts';

test.each([true, false])('a slow search only delays the exploits (synchronous: %s)', (synchronous) => {
  const timing = (stage) => (stage === 'search' ? 90_000 : undefined);
  const scheduler = { pb2: { interval: 2, synchronous } };
  const { iterations, status, trials } = run(scheduler, { trials: 4, iterations: 10 }, {}, timing);
  expect(iterations).toEqual([10, 10, 10, 10]);
  expect(status.exploits).toBeGreaterThan(0);
  for (const { spec } of trials) expect(spec.parameters.rate).toSatisfy((rate) => rate >= 0 && rate <= 0.9);
});
