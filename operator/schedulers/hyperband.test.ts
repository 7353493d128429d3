import { expect, test } from 'vitest';
import { atIteration, harness, trial } from './fixtures/harness.ts';

// With 4 iterations and a factor of 2, trials 0 to 3 form the first bracket, whose rungs are 1 and 2.
const small = (trials) => harness({ hyperband: { reductionFactor: 2 } }, trials, { iterations: 4 });

test("the brackets for 27 iterations are those of the paper's table, and then repeat", () => {
  const { scheduler } = harness({ hyperband: {} }, [], { iterations: 27 });
  const rungs = [0, 26, 27, 38, 39, 44, 45, 48, 49].map((number) => scheduler.decisionPoints(number).at.join());
  expect(rungs).toEqual(['1,3,9', '1,3,9', '3,9', '3,9', '9', '9', '', '', '1,3,9']);
});

test('the best half of a full rung continues', () => {
  const hyperband = small(atIteration(1, 4, 3, 2, 1));
  expect(hyperband.kinds()).toEqual(['continue', 'continue', 'stop', 'stop']);
  expect(hyperband.decide(3).message).toBe(
    'At iteration 1, its score of 1 ranked 4 of 4. The best 2 continue, and the cut-off was 3.',
  );
});

test('a trial that has reached the iteration but is still saving has not arrived', () => {
  const hyperband = small([...atIteration(1, 4, 3, 2), trial(3, {}, { iteration: 1 })]);
  expect([hyperband.decide(1).kind, hyperband.reconsider()]).toEqual(['wait', []]);
  hyperband.put(trial(3, { 1: 1 }));
  expect([hyperband.decide(1).kind, hyperband.reconsider()]).toEqual(['continue', [0, 1, 2, 3]]);
});

test('a bracket waits for trials that are not created yet, but not for one that failed or was deleted', () => {
  const hyperband = small([...atIteration(1, 2, 1), trial(2, {}, { phase: 'Failed' })]);
  expect(hyperband.decide(0, { allCreated: false }).kind).toBe('wait');
  hyperband.put(trial(3));
  hyperband.remove(3);
  expect(hyperband.decide(0, { allCreated: false, created: 4 }).kind).toBe('continue');
});

test('a tie goes to the earlier trial, and the message says so', () => {
  const hyperband = small(atIteration(1, 1, 1, 1, 1));
  expect(hyperband.kinds()).toEqual(['continue', 'continue', 'stop', 'stop']);
  expect(hyperband.decide(2).message).toMatch(/cut-off was 1\. A tie goes to the earlier trial\.$/);
});

test('a raised budget moves no trial to another bracket', () => {
  const hyperband = small([...atIteration(1, 4, 3, 2, 1), trial(4)]);
  expect(hyperband.decide(2, { iterations: 64, allCreated: false }).kind).toBe('stop');
});
