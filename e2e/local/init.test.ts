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

it('reads each score that a script prints with a colon, and a diverged one too', async () => {
  const script = `import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--optimizer", choices=["sgd", "adam"], default="sgd")
args = parser.parse_args()
for loss in [1, 0.5 if args.optimizer == "sgd" else float("nan")]:
    print(f"Epoch: {1} - loss: {3} - val_loss: {loss}")
`;
  const home = temporaryFolder({ 'train.py': script });
  await tunelet(['init', 'train.py'], { cwd: home });
  const { trials } = await runLocal({ home, file: join(home, 'experiment.yaml') });
  expect(trials.map(({ status }) => status.reason)).toEqual(['Returned', 'Diverged']);
  expect(trials[0].status.metrics).toEqual({ epoch: 1, loss: 3, val_loss: 0.5 });
});
