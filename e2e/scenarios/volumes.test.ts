import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { deserialize } from 'node:v8';
import { describe, expect } from 'vitest';
import { EXPERIMENT_LABEL } from '../../operator/api/names.ts';
import { pathOnNodes } from '../cluster/state.ts';
import { edit, expectUnbroken, finish, noPods, stalled, submit, test, training } from './fixtures/kit.ts';
import { bucket, rcloneMounts, separateFolders } from './fixtures/mounts.ts';

const HOSTNAME = 'kubernetes.io/hostname';
const on = (s, node) => ({ template: s.template({ pod: { nodeSelector: { [HOSTNAME]: node } } }) });

/** Four members in two pods, which are never on one node. */
const pbt = (s, name, storage) => ({
  trials: 4,
  parameters: [{ name: 'x', float: { min: 0, max: 1 } }],
  search: { algorithm: 'random', seed: 1 },
  objectives: [{ metric: 'total', mode: 'max' }],
  scheduler: { pbt: { interval: 2, synchronous: true } },
  budget: { trials: 4, parallel: 2, iterations: 8 },
  workers: { reuse: 'Process' },
  storage,
  template: s.template({
    pod: {
      affinity: {
        podAntiAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: [
            { topologyKey: HOSTNAME, labelSelector: { matchLabels: { [EXPERIMENT_LABEL]: name } } },
          ],
        },
      },
    },
  }),
});

describe.concurrent('a volume', () => {
  test('that is not shared stalls a trial that has moved, which never starts from scratch', async ({ s }) => {
    const path = await separateFolders(s, 'local');
    const spec = { config: { gated: true }, storage: { claimName: 'local' }, budget: { retries: 50 } };
    await submit(s, 'moved', { ...spec, ...on(s, 'node1') });
    await training(s, 'moved');
    await edit(s, 'moved', { suspend: true });
    await noPods(s, 'moved');
    const [{ status: before }] = await s.trials('moved');

    await edit(s, 'moved', { suspend: false, ...on(s, 'node2') });
    expect(await stalled(s, 'moved', 'VolumeNotShared')).toMatch(/moved-0 cannot see a checkpoint.*ReadWriteMany/);
    expect((await s.trials('moved'))[0].status.metrics).toEqual(before.metrics);

    await edit(s, 'moved', on(s, 'node1'));
    await s.cluster.node('node1').write(`${path}/moved.finish`, '');
    await s.waitFor('moved', 'Complete');
    const [{ status }] = await s.trials('moved');
    expect(status.iteration).toBeGreaterThan(before.iteration);
    expect(status).toMatchObject({ phase: 'Succeeded', metrics: { count: status.iteration } });
  });

  test('on an object store gives PBT across nodes the result that a plain one gives', async ({ s }) => {
    const { remote, files } = await bucket(s);
    await rcloneMounts(s, 'bucket', remote);
    const nodes = new Set();
    await s.watch('pods', (_, { metadata, spec }) => {
      if (metadata.labels[EXPERIMENT_LABEL] === 'objects' && spec.nodeName) nodes.add(spec.nodeName);
    });
    await submit(s, 'plain', pbt(s, 'plain', { claimName: s.claim }));
    await submit(s, 'objects', pbt(s, 'objects', { claimName: 'bucket', onDelete: 'Delete' }));
    const outcome = async (name) => {
      const { best, exploits, warnings } = (await s.waitFor(name, 'Complete')).status;
      const trials = (await s.trials(name)).map(({ spec, status }) => [
        spec.parameters,
        status.metrics,
        status.failures,
      ]);
      return { value: best.value, exploits, warnings, trials };
    };
    const plain = await outcome('plain');
    expect(plain.exploits).toBeGreaterThan(0);
    expect(await outcome('objects')).toEqual(plain);
    expect(nodes.size).toBeGreaterThan(1);

    const folder = join(s.volumePath(), 'model');
    expect(await s.tunelet('download', 'objects', '--to', folder)).toMatchObject({ code: 0 });
    expect(deserialize(readFileSync(join(folder, 'saved-value.v8')))).toEqual({ count: 8, total: plain.value });
    expect(await files()).not.toEqual([]);
    await s.kubectl('delete', 'experiment', 'objects');
    expect(await files()).toEqual([]);
  });

  test('that is slow, and for a while does not answer at all, only delays its trial', async ({ s }) => {
    const { signal: signalMounts } = await rcloneMounts(s, 'slow', pathOnNodes(s.volumePath()), '--bwlimit=50k');
    const stalls = new Set();
    await s.watch('experiments', (_, { status }) => {
      for (const it of status?.conditions ?? [])
        if (it.type === 'Stalled' && it.status === 'True') stalls.add(it.reason);
    });
    await submit(s, 'slow', { config: { gated: true }, storage: { claimName: 'slow' }, checkpoints: { every: 2 } });
    await training(s, 'slow');
    await signalMounts('STOP');
    // The length of the fault: more than it takes the operator to call a silent sidecar unreachable.
    await sleep(35_000);
    await signalMounts('CONT');
    finish(s, 'slow');
    const experiment = await s.waitFor('slow', 'Complete');
    const [trial] = await s.trials('slow');
    expectUnbroken(s, experiment, trial);
    expect([trial.spec.attempt, [...stalls]]).toEqual([0, []]);
  });
});
