import { expect, test } from 'vitest';
import { Tally } from './tally.ts';

const report = (...statuses) => ({
  testResults: [
    { name: 'a.test.ts', assertionResults: statuses.map((status) => ({ status, fullName: `is ${status}` })) },
  ],
});

function tallyOf(exitCode, result) {
  const tally = new Tally();
  tally.addVitest('unit', exitCode, result);
  return tally;
}

test('a failed test is named and counted once', () => {
  const tally = tallyOf(1, report('passed', 'passed', 'failed'));
  expect(tally.summary()).toBe('FAILED   unit: is failed\n2 passed, 1 failed');
  expect(tally.succeeded(true)).toBe(false);
});

test.each([
  ['fails outside any test', 1, report('passed')],
  ['writes no report', 137, undefined],
  ['runs no test', 0, report()],
])('a vitest that %s is a failure', (_, exitCode, result) => {
  expect(tallyOf(exitCode, result).succeeded(true)).toBe(false);
});

test('a skip is named, and fails only where skips are not allowed', () => {
  const tally = tallyOf(0, report('passed', 'skipped'));
  expect(tally.summary()).toMatch(/SKIPPED {2}unit: is skipped\n!+\n1 passed, 0 failed, 1 skipped$/);
  expect([tally.succeeded(true), tally.succeeded(false)]).toEqual([true, false]);
});
