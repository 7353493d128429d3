import { expect, test } from 'vitest';
import {
  longestPause,
  median,
  secondsToResume,
  shareInSteps,
  shareOfGpus,
  startRate,
  stepsPerSecond,
} from './figures.ts';
import { ROWS } from './rows.ts';
import { table } from './table.ts';
import { parseSteps } from './workload.ts';

const WORKLOAD = { trials: 2, iterations: 2, slots: 2, reuse: 'Process', stepSeconds: 1 };
const LOG = 'b 11 12\na 10 11\nb 12 13\na 16 17\n';

test('figures follow from the steps', () => {
  const steps = parseSteps(LOG, WORKLOAD);
  expect(stepsPerSecond({ steps, ended: 20 })).toBe(3 / 10);
  expect(startRate(steps)).toBe(3 / 6);
  expect(shareInSteps({ steps, ended: 20 })).toBe(4 / 9);
  expect(longestPause(steps)).toBe(3);
  expect([secondsToResume(steps, ['a', 'b'], 11.5), secondsToResume(steps, ['a', 'b'], 14)]).toEqual([4.5, Infinity]);
  expect(shareOfGpus(steps, 2, 11.5)).toBe(2.5 / 11);
  expect([median([10, 1, 2]), median([1, 2, 3, 10])]).toEqual([2, 2.5]);
});

test('a run that did less than it was asked to gives no figure', () => {
  expect(() => parseSteps(LOG, { ...WORKLOAD, iterations: 3 })).toThrow('2 trials ran 4 steps');
});

test("the ratio is Tunelet's median over the best run of Ray's best setting", () => {
  const runs = (...values) => values.map((value) => ({ value }));
  const taken = new Map([
    ['local results', runs(900, 1900, 9000)],
    ['Ray results, default', runs(10, 20)],
    ['Ray results, buffered', runs(50, 100)],
  ]);
  const [, , local, cluster] = table(
    ROWS.filter((row) => row.id.startsWith('results')),
    taken,
  ).split('\n');
  expect(local).toMatch(/\| 1,900 \(900 to 9,000\) \|.*\| 19x \| 20x \| missed \|$/);
  expect(cluster).toMatch(/not measured \|$/);
});
