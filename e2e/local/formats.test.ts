import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder, tunelet } from './harness.ts';

// run.tar.gz is a folder as the first release wrote it. It is never regenerated: every later release has to open it.
const fixture = (name) => join(import.meta.dirname, 'fixtures/format-1', name);

test('a run of format 1 is read completely, and resumes from its checkpoints', async () => {
  const cwd = temporaryFolder({
    'train.mjs': readFileSync(fixture('train.mjs'), 'utf8'),
    'stored.yaml': readFileSync(fixture('stored.yaml'), 'utf8').replace('iterations: 3', 'iterations: 4'),
  });
  execFileSync('tar', ['-xzf', fixture('run.tar.gz')], { cwd });
  const steps = JSON.parse((await tunelet(['results', 'run', '--steps', '-o', 'json'], { cwd })).stdout);
  expect(steps.map((step) => step.metrics.total)).toEqual([0.25, 0.5, 2, 0.5, 1, 1.5]);

  const { stdout } = await tunelet(['run', 'stored.yaml', '--dir', 'run', '-o', 'json'], { cwd });
  const [experiment, ...trials] = JSON.parse(stdout).items;
  expect([experiment.status.phase, experiment.status.warnings]).toEqual(['Succeeded', undefined]);
  expect(trials.map(({ status }) => [status.value, status.exploitCount])).toEqual([
    [3, 1],
    [2, undefined],
  ]);
});
