import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CODE_RECORD_FILE } from '../../operator/local/code-record.ts';
import { runLocal, temporaryFolder } from './harness.ts';

const project = {
  'train.sh': '. ./factor.sh; test -s settings.yaml; date +%N >last.json; echo score=$(($1 * factor))',
  'factor.sh': 'factor=1',
  'settings.yaml': 'depth: one',
  'plot.sh': '',
};

function runner(files) {
  const home = temporaryFolder(files);
  return async (trials, edits = {}) => {
    const spec = {
      trainable: { command: ['sh', 'train.sh', '{{x}}'] },
      objectives: [{ metric: 'score', mode: 'max' }],
      parameters: [{ name: 'x', int: { min: 1, max: 99 } }],
      budget: { trials, retries: 0 },
    };
    const run = await runLocal({ home, spec, files: edits });
    return { ...run, warnings: run.experiment.status.warnings };
  };
}

test('an edit between two runs gets a warning that lasts; outputs, other files and a raised budget get none', async () => {
  const run = runner(project);
  await run(1);
  await run(2);
  expect((await run(3, { 'plot.sh': 'edited' })).warnings).toBeUndefined();
  // Nothing runs, so nothing is mixed yet.
  expect((await run(3, { 'factor.sh': 'factor=2', 'settings.yaml': 'depth: two' })).warnings).toBeUndefined();

  const mixed = await run(4);
  expect(mixed.warnings).toEqual([
    { reason: 'CodeChanged', message: expect.stringContaining(': factor.sh, settings.yaml.') },
  ]);
  expect(mixed.stderr).toContain(`warning: ${mixed.warnings[0].message}`);
  expect((await run(5)).warnings).toEqual(mixed.warnings);
});

test('fixing code that never gave a result gets no warning', async () => {
  const run = runner({ ...project, 'factor.sh': 'exit 1' });
  expect((await run(1)).code).toBe(1);
  expect(await run(1, project)).toMatchObject({ code: 0, warnings: undefined });
});

test('a folder with no record of its code resumes, and has one from then on', async () => {
  const run = runner(project);
  rmSync(join((await run(1)).dir, CODE_RECORD_FILE));
  expect(await run(2, { 'factor.sh': 'factor=2' })).toMatchObject({ code: 0, warnings: undefined });
  expect((await run(3, { 'factor.sh': 'factor=3' })).warnings).toMatchObject([{ reason: 'CodeChanged' }]);
});
