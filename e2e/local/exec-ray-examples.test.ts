import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readRun } from '../../operator/local/folder.ts';
import { ROOT } from '../../scripts/paths.ts';
import { loopbackOnly, pythonEnvironment } from '../../scripts/python-tools.ts';
import { start, temporaryFolder } from './harness.ts';

// The drivers in the installed Ray, as they are, with their own option for a short run.

const python = pythonEnvironment('ray');
const FOLDER = join(dirname(python), '../lib/python3.12/site-packages/ray/tune/examples');
const sourceOf = (name) => readFileSync(join(FOLDER, name), 'utf8');
const DRIVERS = readdirSync(FOLDER).filter(
  (name) =>
    name.endsWith('.py') &&
    /__main__/.test(sourceOf(name)) &&
    !/rllib|"PPO"|mnist|cifar|get_file/i.test(sourceOf(name)),
);

/** With what each says. docs/from-ray-tune.md gives the causes. */
const NOT_RUN = {
  'ax_example.py': /AxSearch's parameter_constraints cannot be carried over/,
  'bohb_example.py': /^$/,
  'mlflow_example.py': /No module named 'mlflow'/,
  'xgboost_dynamic_resources_example.py': /the scheduler ResourceChangingScheduler has no equivalent/,
};

test('at least 80% of the drivers are expected to run, and the docs name the others', () => {
  expect(Object.keys(NOT_RUN).length / DRIVERS.length).toBeLessThanOrEqual(0.2);
  const docs = readFileSync(join(ROOT, 'docs/from-ray-tune.md'), 'utf8');
  expect(docs).toContain(`${DRIVERS.length - Object.keys(NOT_RUN).length} of the ${DRIVERS.length} `);
  for (const name of Object.keys(NOT_RUN)) expect(docs).toContain(name);
});

describe.concurrent('under exec', () => {
  test.for(DRIVERS)('%s', async (name, { onTestFinished }) => {
    const home = temporaryFolder({}, onTestFinished);
    const args = ['exec', '--', ...loopbackOnly([python, join(FOLDER, name), '--smoke-test'])];
    const { code, stdout, stderr } = await start(args, home, { OMP_NUM_THREADS: '1' }, onTestFinished).exited;
    if (name in NOT_RUN) return expect(stderr).toMatch(NOT_RUN[name]);
    expect(code, stderr).toBe(0);
    const runs = join(home, 'tunelet-runs');
    const { status } = readRun(join(runs, readdirSync(runs)[0])).experiment;
    expect(status).toMatchObject({ phase: 'Succeeded', reason: 'TrialsFinished', trials: { failed: 0 } });
    expect(stdout).toMatch(/Best (hyper|model )parameters.*\{'/);
  });
});
