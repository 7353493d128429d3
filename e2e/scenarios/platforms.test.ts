import { chmodSync, chownSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { readClaimedGpus } from '../../operator/cluster/driver/resource-claims.ts';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { COUNTER, counterSpec, edit, finish, reasons, stalled, submit, test, training } from './fixtures/kit.ts';
import { installWebhook, QUEUE_LABEL } from './fixtures/webhook.ts';

const object = (kind, spec) => ({ apiVersion: 'v1', kind, metadata: { name: 'team' }, spec });
const roleOf = ({ metadata }) => metadata.labels['tunelet.dev/role'];
const sidecarOf = ({ spec }) => spec.containers.find(({ name }) => name === 'tunelet');
const download = (s) => s.tunelet('download', 'run', '--to', join(s.volumePath(), 'downloaded'));

/** The latest state of each role's pod. */
async function podsByRole(s) {
  const pods = {};
  await s.watch('pods', (_, pod) => (pods[roleOf(pod)] = pod));
  return pods;
}

describe.concurrent('on a cluster that others have set up', () => {
  test('a Guaranteed pod waits for a GPU that no node has yet, under a quota and a LimitRange', async ({
    s,
    onTestFinished,
  }) => {
    const gpu = `${s.namespace}.example.com/gpu`;
    const node = (await s.cluster.api('/api/v1/nodes')).items.at(-1).metadata;
    const advertise = (count) => {
      const status = { capacity: { [gpu]: count }, allocatable: { [gpu]: count } };
      const patch = `--patch=${JSON.stringify({ status })}`;
      return s.kubectl('patch', 'node', node.name, '--subresource=status', '--type=merge', patch);
    };
    onTestFinished(() => advertise(null));
    const range = { min: { cpu: '300m' }, max: { memory: '400Mi', [gpu]: '1' }, maxLimitRequestRatio: { cpu: '1.5' } };
    await s.apply([
      object('ResourceQuota', { hard: { 'limits.cpu': '2', 'limits.memory': '2Gi' } }),
      object('LimitRange', { limits: [{ type: 'Container', ...range }] }),
    ]);
    const pods = await podsByRole(s);
    const nodeSelector = { 'kubernetes.io/hostname': node.labels['kubernetes.io/hostname'] };
    const resources = { limits: { cpu: '400m', memory: '300Mi', [gpu]: 1 } };
    await submit(s, 'run', {
      template: s.template({ container: { resources }, pod: { nodeSelector } }),
      storage: { claimName: s.claim, onDelete: 'Delete' },
      workers: { sidecar: { resources: { limits: { memory: '320Mi' } } } },
    });
    await s.until('the scheduler to miss the GPU', async () =>
      (await stalled(s, 'run', 'Unschedulable')).includes(gpu),
    );
    await advertise('1');
    const { status } = await s.waitFor('run', 'Complete');
    expect(status.summary.gpuSeconds).toBe(status.summary.slotSeconds);
    expect(await download(s)).toMatchObject({ code: 0 });
    await s.kubectl('delete', 'experiment', 'run');
    expect(existsSync(s.volumePath(status.directory))).toBe(false);

    for (const role of ['trials', 'reader', 'helper']) {
      expect(pods[role]).toMatchObject({ spec: { nodeSelector }, status: { qosClass: 'Guaranteed' } });
      expect(sidecarOf(pods[role]).resources.limits).toMatchObject({ memory: '320Mi', [gpu]: '0' });
    }
  });

  test("a trial's output can be read under a quota that is full, or smaller than one CPU", async ({ s }) => {
    await s.apply(object('ResourceQuota', { hard: { pods: '1', 'limits.cpu': '600m' } }));
    const script = `echo score=1; until [ -e ${VOLUME_PATH}/gate ]; do sleep 0.1; done`;
    await s.submit('run', {
      trainable: { command: ['sh', '-c', script] },
      objectives: [{ metric: 'score', mode: 'max' }],
      template: s.template({ container: { resources: { limits: { cpu: '100m' } } } }),
    });
    await s.until('its pod', async () => (await s.pods('run')).length > 0);
    const live = await s.until('its output', async () => {
      const answer = await s.tunelet('logs', 'run', '0');
      return answer.stdout.includes('score=1') && answer;
    });
    expect(live.stderr).toContain("only the log of the trial's current pod");
    expect((await s.tunelet('results', 'run', '--steps')).stderr).toMatch(/helper pod.*exceeded quota: team/);

    writeFileSync(s.volumePath(`${VOLUME_PATH}/gate`), '');
    await s.waitFor('run', 'Complete');
    const stored = await s.until('room in the quota', async () => {
      const answer = await s.tunelet('logs', 'run', '0');
      return answer.stderr === '' && answer;
    });
    expect(stored).toMatchObject({ code: 0, stdout: 'score=1\n' });
  });

  test("the sidecar fits into the pod's own small limits", async ({ s }) => {
    const resources = { limits: { cpu: '400m', memory: '256Mi' }, requests: { cpu: '400m', memory: '256Mi' } };
    const pods = await podsByRole(s);
    await submit(s, 'run', { template: s.template({ pod: { resources } }) });
    await s.waitFor('run', 'Complete');
    expect(pods.trials.status.qosClass).toBe('Guaranteed');
  });

  test('every pod waits in a queue, and gets a first container that never ends', async ({ s, onTestFinished }) => {
    onTestFinished(await installWebhook(s));
    const pods = await podsByRole(s);
    const admit = async (role) => {
      const { metadata } = await s.until(`a ${role} pod`, async () => pods[role]?.spec.schedulingGates && pods[role]);
      await s.kubectl('patch', 'pod', metadata.name, '--type=merge', '--patch={"spec":{"schedulingGates":null}}');
    };
    const code = `import Counter from './counter.mjs';
    export default class extends Counter {
      exportModel(dir) { process.getBuiltinModule('fs').writeFileSync(dir + '/model', ''); }
    }`;
    const template = { metadata: { labels: QUEUE_LABEL }, ...s.template({ container: { name: 'model' } }) };
    const storage = { claimName: s.claim, onDelete: 'Delete' };
    const spec = counterSpec({ trainable: { node: './model.mjs' }, config: { gated: true }, template, storage });
    await s.submit('run', spec, { ...COUNTER, 'model.mjs': code });
    await stalled(s, 'run', 'Queued');
    await admit('trials');
    await training(s, 'run');
    // A pod of an older template is not used for the export, which so has to pass the queue too.
    await edit(s, 'run', { template: { metadata: { annotations: { edited: 'true' } } } });
    await s.until('the edit', async () => (await s.experiment('run')).status.observedGeneration === 2);
    finish(s, 'run');
    await s.until('the export to be queued', async () => pods.task);
    await stalled(s, 'run', 'Queued');
    await admit('task');
    const { status } = await s.waitFor('run', 'Complete');
    expect([status.warnings ?? [], existsSync(s.volumePath(`${status.best.model}/model`))]).toEqual([[], true]);
    const model = pods.trials.status.containerStatuses.find(({ name }) => name === 'model');
    expect(model.imageID).toBe((await s.trials('run'))[0].status.imageID);
    // The first pod may be created before any answer has shown what the webhook adds.
    expect(sidecarOf(pods.task).env).toContainEqual({ name: 'TUNELET_POD_CONTAINERS', value: '3' });

    const [downloaded] = await Promise.all([download(s), admit('reader')]);
    expect(downloaded).toMatchObject({ code: 0 });
    await s.kubectl('delete', 'experiment', 'run', '--wait=false');
    await admit('helper');
    await s.until('the purge', async () => (await reasons(s, 'run')).includes('Purged'));
  });

  test.runIf(process.getuid() === 0)("a volume that ignores fsGroup: the message's advice works", async ({ s }) => {
    const folder = join(s.volumePath(), 'team');
    mkdirSync(folder);
    chownSync(folder, 1234, 4321);
    chmodSync(folder, 0o775);
    const templateWith = (fields) =>
      s.template({ pod: { securityContext: { ...s.template().spec.securityContext, ...fields } } });
    const storage = { claimName: s.claim, subPath: 'team' };
    await submit(s, 'run', { storage, template: templateWith({ fsGroup: 1000 }), budget: { retries: 0 } });
    await s.waitFor('run', 'Failed');
    expect((await s.trials('run'))[0].status.message).toContain('runAsUser: 1234 or supplementalGroups: [4321]');
    await edit(s, 'run', { template: templateWith({ supplementalGroups: [4321] }) });
    await s.waitFor('run', 'Complete');
  });

  test('a pod with a resource claim is created and waits, and the operator can count its GPUs', async ({ s }) => {
    const requests = [{ name: 'gpus', exactly: { deviceClassName: 'gpu.example.com', count: 2 } }];
    const claims = object('ResourceClaimTemplate', { spec: { devices: { requests } } });
    await s.apply({ ...claims, apiVersion: 'resource.k8s.io/v1' });
    const pod = { resourceClaims: [{ name: 'gpus', resourceClaimTemplateName: 'team' }] };
    await submit(s, 'run', { template: s.template({ pod, container: { resources: { claims: [{ name: 'gpus' }] } } }) });
    await stalled(s, 'run', 'Unschedulable');
    // No driver runs here, so no trial can use the claim.
    const asOperator = '--as=system:serviceaccount:tunelet-system:tunelet';
    const api = { find: async (path) => JSON.parse(await s.cluster.kubectl(['get', '--raw', path, asOperator])) };
    const { metadata, spec } = await s.experiment('run');
    expect(await readClaimedGpus({ api, owner: metadata }, spec)).toEqual({ gpus: 2, missing: false });
  });
});
