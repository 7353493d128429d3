import { expect, test } from 'vitest';
import { seeded } from '../operator/search/random-source.ts';
import { importanceOf } from './importance.ts';
import { lineageOf } from './lineage.ts';

test('importance is omega squared of the ranks', () => {
  // Ranks 0 to 7 in two groups: between 32, total 42, noise 10 / 6.
  expect(importanceOf([...'aaaabbbb'], [1, 2, 3, 4, 5, 6, 7, 1e9])).toBeCloseTo((32 - 10 / 6) / (42 + 10 / 6), 12);
});

test('importance is high for a U-shaped effect, and near zero for noise', () => {
  const random = seeded(1);
  const [x, noise] = [0, 1].map(() => Array.from({ length: 300 }, () => random.uniform()));
  const losses = x.map((value) => (value - 0.5) ** 2);
  expect(importanceOf(x, losses)).toBeGreaterThan(0.9);
  expect(importanceOf(noise, losses)).toBeLessThan(0.05);
});

test('importance is not given for too few trials, or equal values', () => {
  expect([importanceOf([1, 2], [1, 2]), importanceOf([...'aaaabbbb'], Array(8).fill(1))]).toEqual([
    undefined,
    undefined,
  ]);
});

const member = (name, first, exploits, exploitCount = exploits.length) => ({
  metadata: { name },
  spec: { attempt: 9, initialParameters: { lr: first }, parameters: exploits.at(-1)?.parameters },
  status: { iteration: 10, exploits, exploitCount },
});
const exploit = (attempt, donor, donorAttempt, donorIteration, lr) => ({
  attempt,
  donor,
  donorAttempt,
  donorIteration,
  parameters: { lr },
});

test('a lineage follows each donor as it was then, not as it ended', () => {
  const a = member('a', 1, [exploit(2, 'b', 1, 6, 3)]);
  const b = member('b', 5, [exploit(1, 'a', 0, 2, 2), exploit(2, 'a', 2, 8, 7)]);
  expect(lineageOf(a, [a, b])).toEqual([
    { trial: 'a', from: 0, to: 2, parameters: { lr: 1 } },
    { trial: 'b', from: 2, to: 6, parameters: { lr: 2 } },
    { trial: 'a', from: 6, to: 10, parameters: { lr: 3 } },
  ]);
});

test('a lineage stops where older exploits are no longer stored', () => {
  const a = member('a', 1, [exploit(2, 'b', 1, 6, 3)]);
  const b = member('b', 5, [exploit(2, 'a', 2, 8, 7)], 2);
  expect(lineageOf(a, [a, b]).map(({ from }) => from)).toEqual([6]);
});
