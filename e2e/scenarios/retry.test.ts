import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { counterSpec, edit, expectUnbroken, test } from './fixtures/kit.ts';

/** Its third step needs 200 MiB under `hungry`, and under `needs` throws until that file exists. */
const FILES = {
  'counter.mjs': `import { existsSync, writeFileSync } from 'node:fs';
    import { setTimeout as sleep } from 'node:timers/promises';
    export default class {
      setup(config) { Object.assign(this, { config, count: 0 }); }
      async step() {
        const { x, hungry, needs, waitsFor } = this.config;
        while (waitsFor && x === 0 && !existsSync(waitsFor)) await sleep(100);
        if (this.count === 2 && hungry) this.ballast = Array.from({ length: 200 }, () => Buffer.alloc(2 ** 20, 1));
        if (this.count === 2 && needs && x > 0 && !existsSync(needs)) throw new Error('the data is away');
        return { score: x, count: ++this.count };
      }
      saveCheckpoint() { return { count: this.count }; }
      loadCheckpoint({ count }) { this.count = count; }
      exportModel(dir) { writeFileSync(dir + '/model.txt', 'trained'); }
    }`,
};
const GO = `${VOLUME_PATH}/go`;
const submit = (s, { budget = {}, ...spec }) =>
  s.submit(
    'run',
    counterSpec({ checkpoints: { every: 1 }, budget: { iterations: 4, retries: 0, ...budget }, ...spec }),
    FILES,
  );
const attempts = async (s) => (await s.trials('run')).map(({ spec }) => spec.attempt);

/** A kubeconfig for a user who may edit Experiments, and nothing else. */
async function editorOf(s) {
  await s.kubectl('create', 'serviceaccount', 'editor');
  await s.kubectl('create', 'role', 'editor', '--verb=get,patch', '--resource=experiments.tunelet.dev');
  await s.kubectl('create', 'rolebinding', 'editor', '--role=editor', `--serviceaccount=${s.namespace}:editor`);
  const config = parse(readFileSync(s.cluster.kubeconfig, 'utf8'));
  const token = (await s.kubectl('create', 'token', 'editor')).trim();
  for (const entry of config.users) entry.user = { token };
  const path = join(s.volumePath(), 'kubeconfig');
  writeFileSync(path, JSON.stringify(config));
  return path;
}

test.concurrent('members that ran out of memory continue from their checkpoints under a higher limit', async ({
  s,
}) => {
  const limit = (memory) => s.template({ container: { resources: { limits: { memory } } } });
  await submit(s, {
    config: { hungry: true },
    parameters: [{ name: 'x', float: { min: 0, max: 1 } }],
    search: { seed: 1 },
    scheduler: { pbt: { interval: 4, synchronous: true } },
    budget: { trials: 2, parallel: 2, iterations: 5 },
    template: limit('128Mi'),
  });
  await s.waitFor('run', 'Failed');
  expect((await s.trials('run')).map(({ status }) => status.reason)).toEqual(['OutOfMemory', 'OutOfMemory']);
  await edit(s, 'run', { template: limit('512Mi') });
  const experiment = await s.waitFor('run', 'Complete');
  expect(experiment.status.trials).toMatchObject({ succeeded: 2, failed: 0 });
  const donor = (await s.trials('run')).find(({ status }) => !status.exploitCount);
  expectUnbroken(s, experiment, donor);
});

test.concurrent('whoever may edit the Experiment can retry it, and the original file takes nothing back', async ({
  s,
}) => {
  const spec = { trials: 2, config: { needs: GO }, budget: { parallel: 2 } };
  await submit(s, spec);
  const kubeconfig = await editorOf(s);
  const { status, spec: original } = await s.waitFor('run', 'Complete');
  expect(status.trials).toMatchObject({ succeeded: 1, failed: 1 });
  writeFileSync(s.volumePath(GO), '');
  const { code, stdout, stderr } = await s.tunelet('retry', 'run', '--kubeconfig', kubeconfig);
  expect([code, stdout], stderr).toEqual([0, '1 failed trial will run again\n']);

  const file = { apiVersion: 'tunelet.dev/v1alpha1', kind: 'Experiment', metadata: { name: 'run' }, spec: original };
  await s.apply(file);
  const path = join(s.volumePath(), 'experiment.json');
  writeFileSync(path, JSON.stringify(file));
  const submitted = await s.tunelet('submit', path);
  expect(submitted.code, submitted.stderr).toBe(0);
  const experiment = await s.waitFor('run', 'Complete');
  expect([experiment.spec.retryFailed, ...(await attempts(s))]).toEqual([1, 0, 1]);
  expectUnbroken(s, experiment, await s.get('trials', 'run-1'));
});

test.concurrent('an invalid edit that is pending at the end gives a warning, and its fix exports the model', async ({
  s,
}) => {
  await submit(s, { config: { waitsFor: GO } });
  await s.until('the trial to run', async () => (await s.trials('run'))[0]?.status?.phase === 'Running');
  await edit(s, 'run', { template: s.template({ container: { misspelt: true } }) });
  await s.waitFor('run', 'Stalled');
  writeFileSync(s.volumePath(GO), '');
  expect((await s.waitFor('run', 'Complete')).status.warnings).toEqual([
    { reason: 'ExportFailed', message: expect.stringContaining('misspelt') },
  ]);
  await edit(s, 'run', { template: s.template() });
  const { status } = await s.waitFor('run', 'Complete');
  expect(status.warnings).toBeUndefined();
  expect(readFileSync(join(s.volumePath(status.best.model), 'model.txt'), 'utf8')).toBe('trained');
});

test.concurrent('one trial of a running experiment is retried, and the other failed one is not', async ({ s }) => {
  const end = `${VOLUME_PATH}/end`;
  await submit(s, { trials: 3, config: { needs: GO, waitsFor: end }, budget: { parallel: 3 } });
  const kubeconfig = await editorOf(s);
  await s.until('two failures', async () => (await s.experiment('run')).status?.trials.failed === 2);
  expect(await s.tunelet('retry', 'run', '0')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not failed'),
  });
  writeFileSync(s.volumePath(GO), '');
  const { code, stderr } = await s.tunelet('retry', 'run', 'run-2', '--kubeconfig', kubeconfig);
  expect(code, stderr).toBe(0);
  writeFileSync(s.volumePath(end), '');
  expect((await s.waitFor('run', 'Complete')).status.trials).toMatchObject({ succeeded: 2, failed: 1 });
  expect(await attempts(s)).toEqual([0, 0, 1]);
});
