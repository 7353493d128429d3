import { expect, test } from 'vitest';
import { rates, run, tally } from './fixtures/run.ts';

test("hyperband's brackets follow the paper's table for R = 27", () => {
  const { iterations } = run({ hyperband: {} }, { trials: 49, parallel: 2, iterations: 27 });
  expect(tally(iterations.slice(0, 27))).toEqual({ 1: 18, 3: 6, 9: 2, 27: 1 });
  expect(tally(iterations.slice(27, 39))).toEqual({ 3: 8, 9: 3, 27: 1 });
  expect(tally(iterations.slice(39, 45))).toEqual({ 9: 4, 27: 2 });
  expect(tally(iterations.slice(45))).toEqual({ 27: 4 });
});

// In the first iteration the score is sin(3 * rate + 0.3). So trial 0 is the best, trial 1 the second and trial 3 the worst.
test.each([0, 6000])('the best half passes a rung when the worst trial takes %i ms to save', (saveMs) => {
  const timing = (stage, trial) => (stage === 'save' && trial === 3 ? saveMs : undefined);
  const budget = { trials: 4, parallel: 4, iterations: 4 };
  const { iterations } = run({ hyperband: { reductionFactor: 2 } }, budget, rates(0.42, 0.3, 0.1, 0), timing);
  expect(iterations.map((reached) => reached > 1)).toEqual([true, true, false, false]);
});
