import { expect, test } from 'vitest';
import { rates, run, tally } from './fixtures/run.ts';

test('pausing asha trains one model in full even when no rung fills', () => {
  expect(tally(run({ asha: { mode: 'Pause' } }, { trials: 3, iterations: 20 }).iterations)).toEqual({ 1: 2, 20: 1 });
});

// In the first iteration the score is sin(3 * rate + 0.3), which is highest at a rate of 0.42.
test('asha stops a trial below the top share of its rung, and a diverged trial passes none', () => {
  const { trials } = run({ asha: { reductionFactor: 2 } }, { trials: 4, iterations: 2 }, rates(1, 0.2, 0, 0.42));
  expect(trials.map(({ status }) => status.reason)).toEqual([
    'Diverged',
    'IterationsReached',
    'Outperformed',
    'IterationsReached',
  ]);
});
