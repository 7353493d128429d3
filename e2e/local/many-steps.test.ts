import { spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, runLocal, tunelet } from './harness.ts';

const STEPS = 50_000;

test('results --steps prints a table of more rows than fit in its memory', async () => {
  const { dir } = await runLocal({ spec: { trainable: { command: ['echo', 'loss=1'] } } });
  const line = (_, index) => `{"iteration":${index + 1},"seconds":1,"metrics":{"loss":${index},"acc":0.5}}\n`;
  writeFileSync(join(dir, 'trials/0/attempt-0/results.jsonl'), Array.from({ length: STEPS }, line).join(''));
  const words = ['--max-old-space-size=48', CLI, 'results', dir, '--steps'];
  const { stdout, stderr } = spawnSync(process.execPath, words, { encoding: 'utf8', maxBuffer: 2 ** 28 });
  const lines = stdout.trimEnd().split('\n');
  expect(lines.length, stderr).toBe(STEPS + 1);
  expect(lines.at(-1).slice(lines[0].indexOf('loss'))).toMatch(/^49999\b/);
});

test('results --steps names a trial whose results are gone', async () => {
  const { dir } = await runLocal({ spec: { trainable: { command: ['echo', 'loss=1'] } } });
  rmSync(join(dir, 'trials/0'), { recursive: true });
  expect((await tunelet(['results', dir, '--steps'])).stderr).toContain('has no results.jsonl of test-0');
});
