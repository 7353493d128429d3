import { expect, test } from 'vitest';
import { run } from './fixtures/run.ts';

test('keep 0 prunes nothing', () => {
  expect(
    run(undefined, { trials: 1, iterations: 50 }, { checkpoints: { every: 1, keep: 0 } }).world.checkpoints.size,
  ).toBe(50);
});

test('no object grows with the number of trials', () => {
  const largest = (trials) => {
    const { world } = run(
      undefined,
      { trials, parallel: 4, iterations: 1 },
      { workers: { reuse: 'Process' }, checkpoints: { atEnd: false } },
    );
    return Math.max(...[world.experiment, ...world.trials.values()].map((object) => JSON.stringify(object).length));
  };
  expect(largest(15_000)).toBeLessThan(largest(15) * 1.05);
});
