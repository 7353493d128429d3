import { expect, test } from 'vitest';
import { verdictsOf } from './confirm.ts';

test('on a noisy problem, confirm picks the true best more often than the plain best, and warns when it may not have', async () => {
  const [plain, confirmed] = [await verdictsOf(150), await verdictsOf(150, { top: 5, seeds: 5 })];
  expect(confirmed.right).toBeGreaterThan(plain.right + 0.15);
  expect(confirmed.silentlyWrong).toBeLessThan(0.05);
  expect(confirmed.optimism).toBeLessThan(plain.optimism / 3);
});
