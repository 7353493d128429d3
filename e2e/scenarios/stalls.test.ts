import { describe, expect } from 'vitest';
import {
  COUNTER,
  counterSpec,
  edit,
  expectUnbroken,
  finish,
  MODES,
  stalled,
  submit,
  test,
  training,
} from './fixtures/kit.ts';

const object = (kind, name, rest = {}) => ({ apiVersion: 'v1', kind, metadata: { name }, ...rest });

async function expectMended(s) {
  const { status } = await s.waitFor('run', 'Complete');
  expect(status.conditions.find(({ type }) => type === 'Stalled').status).toBe('False');
  expect((await s.trials('run')).map((trial) => trial.status.failures ?? 0)).toEqual([0]);
}

describe.concurrent('an experiment that cannot advance says why, and continues once that is fixed', () => {
  test.for(MODES)('%s: each fault of a template in turn', async (reuse, { s }) => {
    const faults = [
      ['InsufficientCapacity', /64 of nvidia.com\/gpu.*autoscaler/, s.template({ gpus: 64 })],
      ['InvalidSpec', /dnsPolicy/, s.template({ pod: { dnsPolicy: 'Guess' } })],
      ['PodRefused', /PodSecurity/, s.template({ container: { securityContext: { allowPrivilegeEscalation: true } } })],
      ['Unschedulable', /node affinity\/selector/, s.template({ pod: { nodeSelector: { pool: 'none' } } })],
      [
        'Queued',
        /kueue.x-k8s.io\/admission/,
        s.template({ pod: { schedulingGates: [{ name: 'kueue.x-k8s.io/admission' }] } }),
      ],
      [
        'ImageUnavailable',
        /no-such-image/,
        s.template({ image: 'no-such-image', container: { imagePullPolicy: 'Never' } }),
      ],
    ];
    const replace = (value) =>
      s.kubectl(
        'patch',
        'experiment/run',
        '--type=json',
        '-p',
        JSON.stringify([{ op: 'replace', path: '/spec/template', value }]),
      );
    await submit(s, 'run', { workers: { reuse }, template: faults[0][2], budget: { retries: 0 } });
    for (const [reason, words, template] of faults) {
      await replace(template);
      expect(await stalled(s, 'run', reason)).toMatch(words);
      expect(await s.kubectl('get', 'experiments')).toContain(reason);
    }
    await replace(s.template());
    await expectMended(s);
  });

  test('with an autoscaler declared, a pod too large for any node is created and waits', async ({ s }) => {
    await submit(s, 'run', { workers: { autoscaler: true }, template: s.template({ gpus: 64 }) });
    expect(await stalled(s, 'run', 'Unschedulable')).toContain('Insufficient nvidia.com/gpu');
    expect(await s.pods('run')).toHaveLength(1);
  });

  test('a full quota, then missing code, then a missing Secret', async ({ s }) => {
    await s.apply(object('ResourceQuota', 'none', { spec: { hard: { pods: '0' } } }));
    const { binaryData } = await s.get('configmaps', (await s.code(COUNTER)).configMap);
    const template = s.template({ container: { envFrom: [{ secretRef: { name: 'keys' } }] } });
    await s.submit('run', counterSpec({ template, code: { configMap: 'late' } }));
    await s.until('the quota to be named', async () =>
      /exceeded quota: none/.test(await stalled(s, 'run', 'QuotaExceeded')),
    );
    await s.kubectl('delete', 'resourcequota', 'none');
    expect(await stalled(s, 'run', 'ConfigMapMissing')).toContain('"late"');
    await s.apply(object('ConfigMap', 'late', { binaryData }));
    expect(await stalled(s, 'run', 'SecretMissing')).toContain('"keys"');
    await s.apply(object('Secret', 'keys'));
    await expectMended(s);
  });

  test('a missing claim, which turns out not to be ReadWriteMany', async ({ s }) => {
    await submit(s, 'run', { config: { gated: true }, storage: { claimName: 'late' } });
    expect(await stalled(s, 'run', 'ClaimMissing')).toContain('"late"');
    const name = `${s.namespace}-late`;
    const { hostPath, capacity } = (await s.cluster.api(`/api/v1/persistentvolumes/${s.namespace}-${s.claim}`)).spec;
    const both = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    await s.apply([
      object('PersistentVolume', name, { spec: { ...both, hostPath, capacity } }),
      object('PersistentVolumeClaim', 'late', {
        spec: { ...both, volumeName: name, resources: { requests: capacity } },
      }),
    ]);
    await s.until('the warning', async () =>
      (await s.experiment('run')).status.warnings.some(({ reason }) => reason === 'ClaimNotShared'),
    );
    finish(s, 'run');
    await expectMended(s);
    await s.kubectl('delete', 'persistentvolume', name, '--wait=false');
  });

  test('a quota that refuses its Trials', async ({ s }) => {
    await s.apply(object('ResourceQuota', 'none', { spec: { hard: { 'count/trials.tunelet.dev': '0' } } }));
    await submit(s, 'run');
    expect(await stalled(s, 'run', 'WriteFailed')).toMatch(/Trial run-0.*quota/);
    expect(await s.pods('run')).toEqual([]);
    await s.kubectl('delete', 'resourcequota', 'none');
    await expectMended(s);
  });

  test('a missing experiment to warm-start from', async ({ s }) => {
    await submit(s, 'run', { search: { algorithm: 'tpe', warmStart: ['earlier'] }, budget: { trials: 1 } });
    expect(await stalled(s, 'run', 'SourceMissing')).toMatch(/spec.search.warmStart.*earlier/);
    await submit(s, 'earlier', { suspend: true });
    await expectMended(s);
  });

  test('a template that is not a valid pod fails before any pod, and as a later edit only stalls', async ({ s }) => {
    await submit(s, 'run', { config: { gated: true }, template: s.template({ container: { workdir: '/' } }) });
    expect((await s.waitFor('run', 'Failed')).status).toMatchObject({
      reason: 'InvalidSpec',
      message: expect.stringMatching(/^spec.template.spec.containers\[0\].workdir: /),
    });
    expect(await s.pods('run')).toEqual([]);
    await edit(s, 'run', { template: s.template() });
    const [{ status }] = await training(s, 'run');

    await edit(s, 'run', { template: s.template({ container: { imagePullPolicy: 'Sometimes' } }) });
    expect(await stalled(s, 'run', 'InvalidSpec')).toMatch(/^spec.template.spec.containers\[0\].imagePullPolicy: /);
    await s.kubectl('label', 'trial', 'run-0', 'favourite=yes');
    await edit(s, 'run', { template: s.template() });
    finish(s, 'run');
    await expectMended(s);
    const trial = await s.get('trials', 'run-0');
    expect(trial).toMatchObject({ metadata: { labels: { favourite: 'yes' } }, status: { worker: status.worker } });
    expectUnbroken(s, await s.experiment('run'), trial);
  });

  test('a frozen sidecar, which wakes', async ({ s }) => {
    await submit(s, 'run', { config: { gated: true } });
    const [{ status }] = await training(s, 'run');
    await s.signal(status.worker, 'tunelet', 'SIGSTOP');
    expect(await stalled(s, 'run', 'SidecarUnreachable')).toContain(status.worker);
    await s.signal(status.worker, 'tunelet', 'SIGCONT');
    finish(s, 'run');
    await expectMended(s);
    expectUnbroken(s, await s.experiment('run'), await s.get('trials', 'run-0'));
  });
});
