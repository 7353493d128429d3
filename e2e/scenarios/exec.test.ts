import { writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { run } from '../../scripts/process.ts';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { image } from '../cluster/images.ts';
import { DRIVERS, PRINTED } from '../local/fixtures/drivers/files.ts';
import { DRIVER } from '../local/fixtures/pods/ddp.ts';
import { start, temporaryFolder } from '../local/harness.ts';
import { pythonOnVolume, test, training } from './fixtures/kit.ts';

/** A folder with the drivers and `cluster.json`, and what starts a program there. */
async function project(s, trainable, { files = {}, environment = 'science', parallel = 2, workers } = {}) {
  const storage = { claimName: s.claim };
  const spec = {
    trainable,
    storage,
    workers,
    budget: { parallel },
    template: s.template({ image: await image(s.cluster, 'python') }),
  };
  const home = temporaryFolder({ ...DRIVERS, ...files, 'cluster.json': JSON.stringify(spec) });
  const argv = ['exec', '--on', 'cluster.json', '-n', s.namespace, '--', pythonEnvironment(environment)];
  return (...args) => start([...argv, ...args], home, s.cluster.env);
}

async function printed({ exited }) {
  const { code, stdout, stderr } = await exited;
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

test('a driver with datasets runs on the cluster, and attaches again after it was killed', async ({ s }) => {
  const exec = await project(s, { interpreter: [await pythonOnVolume(s)] });
  const args = ['with_datasets.py', `${VOLUME_PATH}/gate`];
  const first = exec(...args);
  await Promise.race([training(s, 'with-datasets'), printed(first)]);
  first.child.kill('SIGKILL');
  await first.exited;
  writeFileSync(s.volumePath(args[1]), '');

  expect(await printed(exec(...args))).toEqual(PRINTED['with_datasets.py']);
  expect((await s.list('experiments')).map(({ metadata }) => metadata.name)).toEqual(['with-datasets']);
});

test("a driver's function runs on every pod that the file of --on gives a trial", async ({ s }) => {
  const options = { files: { 'ranks.py': DRIVER }, workers: { podsPerTrial: 2 } };
  const exec = await project(s, { interpreter: [await pythonOnVolume(s)] }, options);
  const { code, stdout, stderr } = await exec('ranks.py', 'on').exited;
  expect([code, stdout], stderr).toEqual([
    0,
    expect.stringContaining('spec.workers.podsPerTrial: over 1 needs a function'),
  ]);
  expect((await s.trials('ranks')).map(({ status }) => status.value)).toEqual([72, 48]);
  expect((await s.experiment('ranks')).status.warnings).toBeUndefined();
});

test('a trainer tunes itself on the cluster, and then tune and open work there too', async ({ s }) => {
  const main = `import tunelet
tuned = tunelet.tune(lambda config: config["x"], {"x": tunelet.grid([1, 2])}, mode="max", name="tiny", progress=False)
print(json.dumps([tuned.best.config, len(tunelet.open("train-run1", namespace="${s.namespace}").steps())]))`;
  const exec = await project(
    s,
    { interpreter: [await pythonOnVolume(s)] },
    { files: { 'main.py': DRIVERS['self_tuning.py'] + main } },
  );
  const { code, stdout, stderr } = await exec('main.py').exited;
  expect(code, stderr).toBe(0);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual([PRINTED['self_tuning.py'], [{ x: 2 }, 8]]);
});

test('a study on the cluster ends with the same trials as under real Optuna', async ({ s }) => {
  const exec = await project(
    s,
    { interpreter: [await pythonOnVolume(s, 'optuna')] },
    { environment: 'optuna', parallel: 1 },
  );
  const theirs = await run([pythonEnvironment('optuna'), 'compared_optuna.py'], { cwd: temporaryFolder(DRIVERS) });
  expect(await printed(exec('compared_optuna.py'))).toEqual(JSON.parse(theirs));
});

test("an image with another Python than the driver's is refused at the first trial", async ({ s }) => {
  const { code, stderr } = await (await project(s, {}))('with_datasets.py').exited;
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /TuneletError: with-datasets-0 could not start: .*ran on Python 3\.12, and this trial on Python 3\.\d+/s,
  );
});
