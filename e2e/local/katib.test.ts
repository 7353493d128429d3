import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { runLocal, temporaryFolder, tunelet } from './harness.ts';

const fixture = (name) => readFileSync(join(ROOT, 'cli/katib/fixtures', name), 'utf8');

it('runs an experiment imported from Katib, and scores each trial by its best value', async () => {
  const katib = fixture('bowl.yaml')
    .replaceAll('/katib/', `${temporaryFolder()}/`)
    .replace('parallelTrialCount: 2', 'parallelTrialCount: 1');
  const home = temporaryFolder({ 'katib.yaml': katib, 'bowl.mjs': fixture('bowl.mjs') });
  expect(await tunelet(['import', 'katib', 'katib.yaml', '-o', 'bowl.yaml'], { cwd: home })).toMatchObject({ code: 0 });

  const { code, stderr, trials } = await runLocal({ home, file: 'bowl.yaml' });
  expect(code, stderr).toBe(0);
  expect(trials.map(({ status }) => `${status.value} of ${status.iteration}`)).toEqual([
    '0.1 of 3',
    '1 of 3',
    '0.3 of 3',
    '3 of 3',
  ]);
});
