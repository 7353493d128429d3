import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { runLocal, temporaryFolder, tunelet } from './harness.ts';

it.each(['options.py', 'stepper.py', 'reporter.py', 'options.mjs', 'stepper.mjs', 'objective.mjs'])(
  'the experiment that init writes for %s runs, and its parameters reach the script',
  async (name) => {
    const home = temporaryFolder({ [name]: readFileSync(join(ROOT, 'cli/scaffold/fixtures', name), 'utf8') });
    expect(await tunelet(['init', name], { cwd: home })).toMatchObject({ code: 0 });
    const file = join(home, 'experiment.yaml');
    writeFileSync(
      file,
      readFileSync(file, 'utf8')
        .replace('trials: 12', 'trials: 2')
        .replace('  budget:', '  search: {seed: 1}\n  budget:'),
    );

    const { code, stderr, trials } = await runLocal({ home, file });
    expect(code, stderr).toBe(0);
    expect(trials.map(({ status }) => status.phase)).toEqual(['Succeeded', 'Succeeded']);
    expect(trials[0].status.value).not.toBe(trials[1].status.value);
  },
);
