import { describe, expect, test } from 'vitest';
import { atIteration, harness, trial } from './fixtures/harness.ts';

test('rungs start at minIterations and continue past the budget', () => {
  const { at } = harness({ asha: { minIterations: 2, reductionFactor: 3 } }, [], {
    iterations: 10,
  }).scheduler.decisionPoints(0);
  expect(at.slice(0, 4)).toEqual([2, 6, 18, 54]);
});

describe('mode Stop', () => {
  const ASHA = { asha: { reductionFactor: 2 } };

  test('the top share continues, and a stopped trial says its rank and the cut-off', () => {
    const asha = harness(ASHA, atIteration(1, 0.4, 0.1, 0.3, 0.2, 0.05));
    expect(asha.kinds()).toEqual(['continue', 'stop', 'continue', 'stop', 'stop']);
    expect(asha.decide(1)).toEqual({
      kind: 'stop',
      reason: 'Outperformed',
      message: 'At iteration 1, its score of 0.1 ranked 4 of 5. The best 2 continue, and the cut-off was 0.3.',
    });
  });

  test('under mode min the lowest is the best, and the message has the values as reported', () => {
    expect(harness(ASHA, atIteration(1, 3, 2), { mode: 'min' }).decide(0).message).toBe(
      'At iteration 1, its score of 3 ranked 2 of 2. The best trial continues, and the cut-off was 2.',
    );
  });

  test('a value that differs from the cut-off only in late digits is shown in full', () => {
    expect(harness(ASHA, atIteration(1, 0.50000001, 0.50000002)).decide(0).message).toMatch(
      /0\.50000001 .* 0\.50000002\./,
    );
  });

  test('the first to arrive, a tie and a trial with no value continue', () => {
    expect(harness(ASHA, atIteration(1, 0)).kinds()).toEqual(['continue']);
    expect(harness(ASHA, atIteration(1, 1, 1, undefined)).kinds()).toEqual(['continue', 'continue', 'continue']);
  });

  test('a deleted trial leaves its rung', () => {
    const asha = harness(ASHA, atIteration(1, 2, 1));
    asha.remove(0);
    expect(asha.kinds()).toEqual(['continue']);
  });
});

describe('mode Pause', () => {
  const ASHA = { asha: { reductionFactor: 2, mode: 'Pause' } };
  const MORE_TO_COME = { allCreated: false };

  test('a paused trial is promoted once later arrivals put it in the top share', () => {
    const asha = harness(ASHA, atIteration(1, 5));
    expect([asha.kinds(MORE_TO_COME), asha.reconsider(MORE_TO_COME)]).toEqual([['pause'], []]);
    asha.put(trial(1, { 1: 4 }));
    expect([asha.kinds(MORE_TO_COME), asha.reconsider(MORE_TO_COME)]).toEqual([['continue', 'pause'], [0]]);
  });

  test('of thousands of paused trials, only the promotable are reconsidered', () => {
    const paused = Array.from({ length: 4000 }, (_, n) =>
      trial(n, { 1: -n }, n < 1999 ? { judged: 1 } : { phase: 'Paused' }),
    );
    expect(harness(ASHA, paused).reconsider()).toEqual([1999]);
  });

  test('at the end the best of the highest rung continues, and the rest stop once a trial has succeeded', () => {
    const asha = harness(ASHA, [trial(0, { 1: 1 }), trial(1, { 1: 2, 2: 0 })]);
    expect([asha.kinds(), asha.reconsider()]).toEqual([
      ['pause', 'continue'],
      [1, 0],
    ]);
    asha.put(trial(1, { 1: 2, 2: 0 }, { phase: 'Succeeded' }));
    expect(asha.decide(0).message).toContain('ranked 2 of 2');
  });

  test('a paused trial with no value is reconsidered, and continues', () => {
    const asha = harness(ASHA, atIteration(1, undefined));
    expect([asha.reconsider(MORE_TO_COME), asha.kinds(MORE_TO_COME)]).toEqual([[0], ['continue']]);
  });
});
