import { expect, test } from 'vitest';
import { tokenDigest } from '../../../trial-runner/protocol/pod.ts';
import { readConfig } from '../../../trial-runner/sidecar/config.ts';
import { build, config, plan, specWith } from '../fixtures/pods.ts';
import { gpusOf } from './gpus.ts';
import { requestsOf, templateOf } from './template.ts';
import { planOf } from './worker-pod.ts';

const envOf = (pod) => Object.fromEntries(pod.spec.containers[0].env.map(({ name, value }) => [name, value]));
const mountsOf = (container) => container.volumeMounts.map(({ mountPath }) => mountPath);

test('the sidecar comes first, and fields that Tunelet does not know are passed on unchanged', () => {
  const containers = [{ name: 'proxy' }, { name: 'trainable', image: 'model:1', future: { a: [null] } }];
  const pod = build(specWith({ pod: { containers, novelty: true } }));
  expect(pod.spec).toMatchObject({
    novelty: true,
    restartPolicy: 'Never',
    containers: [{ name: 'tunelet' }, ...containers],
  });
  expect(pod.spec.containers[1]).toEqual({ name: 'proxy' });
  expect(pod.spec.containers[2].command[0]).toBe('/tunelet/launcher');
  expect(pod.metadata.annotations['kubectl.kubernetes.io/default-container']).toBe('trainable');
  expect(planOf(pod)).toEqual(plan);
});

test.each([true, false])('the sidecar learns whether to send its token to Prometheus: %s', (prometheusSendToken) => {
  const env = envOf(build(specWith(), { config: { ...config, prometheusSendToken } }));
  expect(readConfig({ ...env, TUNELET_POD_UID: 'u' }, '/app').prometheusSendToken ?? false).toBe(prometheusSendToken);
});

test('the pod contains nothing that grants control, and an API token only on request', () => {
  const pod = build();
  expect(JSON.stringify(pod)).not.toContain('the-token');
  expect(envOf(pod).TUNELET_TOKEN_DIGEST).toBe(tokenDigest('the-token'));
  expect(pod.spec.automountServiceAccountToken).toBe(false);
  expect(build(specWith({ pod: { automountServiceAccountToken: true } })).spec.automountServiceAccountToken).toBe(true);
});

test("the sidecar learns of the trainable's GPUs, and not of another container's", () => {
  const resources = { limits: { 'nvidia.com/gpu': 2 } };
  expect(envOf(build(specWith({ container: { resources } }))).TUNELET_GPUS).toBe('2');
  const containers = [{ name: 'server', resources }, { name: 'trainable' }];
  expect(envOf(build(specWith({ pod: { containers } })))).not.toHaveProperty('TUNELET_GPUS');
});

test("a template's labels cannot hide the pod from the operator", () => {
  const spec = specWith();
  spec.template.metadata = { labels: { team: 'a', 'app.kubernetes.io/managed-by': 'Helm' } };
  expect(build(spec).metadata.labels).toMatchObject({ team: 'a', 'app.kubernetes.io/managed-by': 'tunelet' });
});

test.for([
  [{}, { runAsNonRoot: true }],
  [{ pod: { securityContext: { runAsUser: 0 } } }, { runAsUser: 0, runAsNonRoot: false }],
  [
    { pod: { securityContext: { runAsUser: 0 } }, container: { securityContext: { runAsUser: 7, privileged: true } } },
    { runAsUser: 7, runAsNonRoot: true },
  ],
])('the sidecar takes the user, and no privilege, from %j', ([template, identity]) => {
  expect(build(specWith(template)).spec.containers[0].securityContext).toEqual({
    ...identity,
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'] },
  });
});

test("/dev/shm is added unless the template has its own, and both containers get the claim's subPath", () => {
  const storage = { claimName: 'data', subPath: 'team/a' };
  const { containers } = build(specWith({ storage })).spec;
  expect(mountsOf(containers[1])).toEqual(['/tunelet', '/mnt/tunelet', '/dev/shm']);
  expect(containers.map(({ volumeMounts }) => volumeMounts[1].subPath)).toEqual(['team/a', 'team/a']);
  const own = build(specWith({ container: { volumeMounts: [{ name: 'mine', mountPath: '/dev/shm/' }] } }));
  expect(mountsOf(own.spec.containers[1])).toEqual(['/dev/shm/', '/tunelet', '/mnt/tunelet']);
});

test('first orders that would not fit in a variable are sent on the stream instead', () => {
  const boot = (text) => ({ settings: { configText: text }, assignments: [] });
  const small = envOf(build(specWith(), { boot: boot('$(HOME)') })).TUNELET_BOOT;
  expect(JSON.parse(Buffer.from(small, 'base64').toString())).toEqual(boot('$(HOME)'));
  expect(envOf(build(specWith(), { boot: boot('x'.repeat(100_000)) }))).not.toHaveProperty('TUNELET_BOOT');
});

test("a helper has no GPU and none of the user's images, but can be scheduled where the user's pods can", () => {
  const kept = {
    tolerations: [{ operator: 'Exists' }],
    imagePullSecrets: [{ name: 's' }],
    securityContext: { fsGroup: 5 },
  };
  const container = { resources: { limits: { 'nvidia.com/gpu': 1 } } };
  const pod = { ...kept, initContainers: [{ name: 'fetch', image: 'model:2' }] };
  const helper = build(specWith({ container, pod, code: { configMap: 'code' } }), {
    plan: { ...plan, role: 'helper' },
  });
  expect(helper.spec).toMatchObject(kept);
  expect(JSON.stringify(helper.spec)).not.toMatch(/gpu|model:|configMap|postStart/);
});

test('requests add up as the scheduler adds them', () => {
  const container = { resources: { requests: { cpu: '500m' }, limits: { cpu: 4, 'nvidia.com/gpu': 2 } } };
  const initContainers = [
    { name: 'native', restartPolicy: 'Always', resources: { requests: { cpu: 1 } } },
    { name: 'once', resources: { requests: { cpu: 1, memory: '1Ki' } } },
  ];
  const template = templateOf(specWith({ container, pod: { initContainers } }));
  expect(Object.fromEntries(requestsOf(template))).toEqual({ cpu: 1.5, memory: 1024, 'nvidia.com/gpu': 2 });
  expect(gpusOf(template)).toBe(2);
});
