import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { runSchedule } from './campaign.ts';
import { PLANS } from './plans.ts';
import { ATTEMPT_STAGES } from './timing.ts';

// Through the command that a longer campaign uses, which by default runs four times as many.
test('every scheduler keeps every invariant through 500 fault schedules', { timeout: 1_800_000 }, async () => {
  const args = [join(import.meta.dirname, 'main.ts'), '--count', '500'];
  const { stdout } = await promisify(execFile)(process.execPath, args).catch((error) => error);
  const lines = Object.keys(PLANS).map((name) => `${name}: 500 fault schedules, 0 violated an invariant\n`);
  expect(stdout).toBe(lines.join(''));
});

test('groups of pods end in every way that they can', () => {
  const missing = new Set(['Evicted', 'SidecarExited', 'PeerLost', 'GroupIncomplete', 'WorkerLost']);
  for (let seed = 0; seed < 2000 && missing.size > 0; seed++)
    for (const reason of runSchedule('synchronous pbt', seed).history.groupEnds) missing.delete(reason);
  expect([...missing]).toEqual([]);
});

test('every kind of interruption lands inside every stage', () => {
  const expected = ['drain in task', 'kill in task'];
  for (const stage of ATTEMPT_STAGES)
    expected.push(...['halt', 'drain', 'kill', 'crash'].map((what) => `${what} in ${stage}`));
  expected.push('report in save', 'timeout in startUp', 'timeout in step', 'timeout in save');
  expected.push('hang in startUp', 'hang in load', 'hang in step', 'hang in save');
  const missing = new Set(expected);
  for (let seed = 0; seed < 2000 && missing.size > 0; seed++) {
    const interruptions = ['pbt', 'none'].flatMap((plan) => [...runSchedule(plan, seed).history.interruptions]);
    for (const interruption of interruptions) missing.delete(interruption);
  }
  expect([...missing]).toEqual([]);
});
