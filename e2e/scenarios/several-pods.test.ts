import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { KUEUE } from '../../operator/api/rules/pods.ts';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { RANKS } from '../local/fixtures/pods/ranks.ts';
import { noPods, reasons, resultsOf, stalled, test } from './fixtures/kit.ts';
import { separateFolders } from './fixtures/mounts.ts';
import { ON_TWO_NODES } from './fixtures/placement.ts';

const GATE = `${VOLUME_PATH}/gate`;
const GATED = { schedulingGates: [{ name: 'example.com/test' }] };

/** One trial of eight steps. With `gated`, its fourth waits for the gate. */
function submit(s, name, { gated = false, template = s.template(), workers, ...spec } = {}) {
  const wait = gated ? `[ $step != 4 ] || until [ -e ${GATE} ]; do sleep 0.05; done` : '';
  const fields = {
    trainable: { command: ['./ranks.sh', '1', wait] },
    objectives: [{ metric: 'score', mode: 'max' }],
    budget: { iterations: 8 },
    workers: { podsPerTrial: 2, ...workers },
  };
  return s.submit(name, { ...fields, template, ...spec }, RANKS);
}

const podsOf = (s, name, count = 2) =>
  s.until(`${count} pods of ${name}`, async () => {
    const pods = await s.pods(name);
    return pods.length === count && pods.map(({ metadata }) => metadata);
  });
const atTheGate = (s, name) =>
  s.until('the third step', async () => (await s.trials(name))[0]?.status?.iteration === 3);
const ungate = (s, pod) => s.kubectl('patch', 'pod', pod, '--type=merge', '--patch={"spec":{"schedulingGates":null}}');
const iterationsOf = (s, experiment) => resultsOf(s, experiment, 0).map((all) => all.map(({ iteration }) => iteration));

describe.concurrent('a trial of several pods', () => {
  test('saves when any one of them is evicted, and continues with every shard', async ({ s }) => {
    await submit(s, 'moved', { gated: true, workers: { podsPerTrial: 3 } });
    await atTheGate(s, 'moved');
    const [first, , third] = await podsOf(s, 'moved', 3);
    await s.kubectl('delete', 'pod', third.name, '--wait=false');
    await s.until('rank 0 to know', async () =>
      (await s.kubectl('logs', first.name, '-c', 'tunelet')).includes('is terminating'),
    );
    writeFileSync(s.volumePath(GATE), '');

    const experiment = await s.waitFor('moved', 'Complete');
    const [{ status }] = await s.trials('moved');
    expect(iterationsOf(s, experiment)).toEqual([
      [1, 2, 3, 4],
      [5, 6, 7, 8],
    ]);
    expect([status.failures, readFileSync(join(s.volumePath(status.checkpoint), 'shard-2'), 'utf8')]).toEqual([
      undefined,
      '2008\n',
    ]);
    expect((await s.tunelet('logs', 'moved', '0', '--rank=2')).stdout).toContain('rank 2 of 3 begins at 2004');
    await noPods(s, 'moved');
  });

  test("counts a killed container once, by that container's own end", async ({ s }) => {
    await submit(s, 'killed', { gated: true, checkpoints: { every: 1 }, workers: { reuse: 'Pod' } });
    await atTheGate(s, 'killed');
    const [, second] = await podsOf(s, 'killed');
    await s.signal(second.name, 'trainable', 'SIGKILL');
    await s.until('the next attempt', async () => (await s.trials('killed'))[0].spec.attempt > 0);
    writeFileSync(s.volumePath(GATE), '');

    await s.waitFor('killed', 'Complete');
    expect((await s.trials('killed'))[0]).toMatchObject({ spec: { attempt: 1 }, status: { value: 8, failures: 1 } });
    expect(await reasons(s, 'killed')).toContain('ContainerExited');
    await noPods(s, 'killed');
  });

  test("is one pod group in Kueue's queue, and starts only when all are admitted", async ({ s }) => {
    const template = { metadata: { labels: { [KUEUE.queue]: 'gpus' } }, ...s.template({ pod: GATED }) };
    await submit(s, 'queued', { template, storage: undefined, gated: true });
    await stalled(s, 'queued', 'Queued');
    const [first, second] = await podsOf(s, 'queued');
    const annotations = { [KUEUE.count]: '2', [KUEUE.retriable]: 'false' };
    for (const pod of [first, second])
      expect(pod).toMatchObject({ labels: { [KUEUE.group]: first.name }, annotations });

    await ungate(s, first.name);
    await s.until('rank 0 to be connected', async () =>
      (await s.kubectl('logs', first.name, '-c', 'tunelet')).includes('has connected'),
    );
    expect((await s.trials('queued'))[0].status).toMatchObject({ phase: 'Pending', reason: 'Queued' });
    await ungate(s, second.name);
    await atTheGate(s, 'queued');
    expect((await s.tunelet('logs', 'queued', '0', '--rank=1')).stdout).toContain('rank 1 of 2 begins');
  });

  test('that holds half of what it needs lets go, so that two experiments both finish', async ({ s }) => {
    const resource = `example.com/${s.namespace}`;
    const advertise = (amount) => {
      const patch = JSON.stringify({
        status: { capacity: { [resource]: amount }, allocatable: { [resource]: amount } },
      });
      return s.kubectl(
        'patch',
        'node',
        s.cluster.node('node1').name,
        '--subresource=status',
        '--type=merge',
        '-p',
        patch,
      );
    };
    const container = { resources: { limits: { [resource]: 1 } } };
    // While no node has the resource, a pool of any size may still come.
    await submit(s, 'large', { template: s.template({ container }), workers: { podsPerTrial: 3 } });
    await stalled(s, 'large', 'Unschedulable');
    await advertise('2');
    s.afterClose(() => advertise(null));
    expect(await stalled(s, 'large', 'InsufficientCapacity')).toMatch(/asks for 3 pods.* all nodes together fit 2/);
    await noPods(s, 'large');

    const template = s.template({ container, pod: GATED });
    const names = ['one', 'other'];
    for (const name of names) await submit(s, name, { template });
    const groups = await Promise.all(names.map((name) => podsOf(s, name)));
    for (const [{ name }] of groups) {
      await ungate(s, name);
      await s.until('a node', async () => (await s.get('pods', name)).spec.nodeName);
    }
    await s.watch('pods', (type, { metadata, spec }) => {
      if (type === 'ADDED' && spec.schedulingGates) ungate(s, metadata.name).catch(() => {});
    });
    for (const [, { name }] of groups) await ungate(s, name).catch(() => {});

    for (const name of names) await s.waitFor(name, 'Complete');
    expect((await Promise.all(names.map((name) => reasons(s, name)))).flat()).toContain('GroupIncomplete');
    for (const name of names) expect((await s.trials(name))[0].status).not.toHaveProperty('failures');
  });

  test('takes no pod from a quota that is too small for all, and starts once it is raised', async ({ s }) => {
    const object = (kind, spec) => ({ apiVersion: 'v1', kind, metadata: { name: 'team' }, spec });
    const quota = (memory) => object('ResourceQuota', { hard: { 'requests.memory': memory } });
    const range = object('LimitRange', { limits: [{ type: 'Container', defaultRequest: { memory: '32Mi' } }] });
    await s.apply([range, quota('255Mi')]);
    await submit(s, 'large');
    expect(await stalled(s, 'large', 'QuotaExceeded')).toMatch(/2 pods .* need 0.25Gi of requests.memory .* is 255Mi/);
    expect(await s.pods('large')).toEqual([]);
    await s.apply(quota('256Mi'));
    await s.waitFor('large', 'Complete');
  });

  test('on a volume that its nodes do not share commits no checkpoint, and says why', async ({ s }) => {
    await separateFolders(s, 'local');
    const template = s.template({ pod: ON_TWO_NODES });
    await submit(s, 'split', { template, storage: { claimName: 'local' }, budget: { iterations: 8, retries: 0 } });
    await s.waitFor('split', 'Failed');
    const [{ status }] = await s.trials('split');
    expect([status.reason, status.checkpoint]).toEqual(['CheckpointMissing', undefined]);
    expect(status.message).toMatch(/Pod 0 of the trial cannot see .*shard-1 as pod 1 does.*ReadWriteMany/);
  });
});

test('what cannot span pods is refused at apply, by its field', async ({ s }) => {
  const refusals = [
    [{ trainable: { python: 'train.py:train' } }, 'spec.workers.podsPerTrial'],
    [{ workers: { trialsPerPod: 2 } }, 'spec.workers.trialsPerPod'],
    [{ workers: { reuse: 'Process' } }, 'spec.workers.reuse'],
  ];
  for (const [spec, field] of refusals) await expect(submit(s, 'refused', spec)).rejects.toThrow(`${field}: Invalid`);
  await submit(s, 'fixed', { suspend: true });
  const patch = '--patch={"spec":{"workers":{"podsPerTrial":null}}}';
  await expect(s.kubectl('patch', 'experiment', 'fixed', '--type=merge', patch)).rejects.toThrow(
    /podsPerTrial: .*cannot change/,
  );
});
