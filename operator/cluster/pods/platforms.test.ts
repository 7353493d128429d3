import { expect, test } from 'vitest';
import { build, exited, plan, podIn, running, specWith } from '../fixtures/pods.ts';
import { trainableOf } from './template.ts';
import { stageOf } from './termination.ts';

const storage = { claimName: 'data' };
const as = (role) => ({ plan: { ...plan, role } });
const annotated = (annotations, fields) => {
  const spec = specWith(fields);
  spec.template.metadata = { annotations };
  return spec;
};

test.for([
  ['has no storage', {}, { hasSaved: true }, true],
  ['has not saved yet', { storage }, {}, true],
  ['exports or prepares', { storage }, { hasSaved: true, ...as('task') }, true],
  ['has saved', { storage }, { hasSaved: true }, false],
  ['is told when to save', { storage, checkpoints: { every: 1 } }, {}, false],
  ['must save for its scheduler', { storage, scheduler: { pbt: { interval: 1 } } }, {}, false],
  ['is a helper', { storage }, as('helper'), false],
])('whether autoscalers must keep the node of a pod that %s', ([, fields, options, kept]) => {
  const { annotations } = build(specWith(fields), options).metadata;
  expect([
    annotations['karpenter.sh/do-not-disrupt'],
    annotations['cluster-autoscaler.kubernetes.io/safe-to-evict'],
  ]).toEqual(kept ? ['true', 'false'] : [undefined, undefined]);
});

test("the template overrides that, and Istio's proxy leaves the sidecar's port alone beside the template's", () => {
  const ports = 'traffic.sidecar.istio.io/excludeInboundPorts';
  const spec = annotated({ 'karpenter.sh/do-not-disrupt': 'false', [ports]: '80, 9464,6006' });
  expect(build(spec).metadata.annotations).toMatchObject({
    'karpenter.sh/do-not-disrupt': 'false',
    [ports]: '80,9464,6006',
  });
  expect(build(specWith(), as('helper')).metadata.annotations[ports]).toBe('9464');
});

test('a container that a webhook puts first is not the trainable, in a helper pod neither', () => {
  const injected = ({ spec }) => ({ ...spec, containers: [{ name: 'istio-proxy' }, ...spec.containers] });
  const spec = injected(build(specWith({ container: { name: 'model' } })));
  expect(trainableOf(spec).name).toBe('model');
  expect(trainableOf(injected(build(specWith(), as('helper'))))).toBeUndefined();
  const states = { 'istio-proxy': running, tunelet: exited(0), model: exited(0) };
  const containerStatuses = Object.entries(states).map(([name, state]) => ({ name, state }));
  expect(stageOf({ ...podIn(), spec, status: { containerStatuses } }, '')).toBe('terminated');
});

test('the sidecar has a seccomp profile exactly when the template has one', () => {
  const securityContext = { seccompProfile: { type: 'RuntimeDefault' } };
  const profiles = [{}, { pod: { securityContext } }, { container: { securityContext } }].map(
    (fields) => build(specWith(fields), as('helper')).spec.containers[0].securityContext.seccompProfile?.type,
  );
  expect(profiles).toEqual([undefined, 'RuntimeDefault', 'RuntimeDefault']);
});

const isIn = (key, value) => ({ key, operator: 'In', values: [value] });
const requiring = (...terms) => ({
  requiredDuringSchedulingIgnoredDuringExecution: {
    nodeSelectorTerms: terms.map((matchExpressions) => ({ matchExpressions })),
  },
});
const preferring = (...matchExpressions) => ({
  preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference: { matchExpressions } }],
});
const helperOf = (pod) => build(specWith({ pod }), as('helper')).spec;
const ZONE = isIn('topology.kubernetes.io/zone', 'a');

test("a helper keeps the template's nodes, but none of its claims on devices", () => {
  const affinity = { nodeAffinity: requiring([ZONE]), podAffinity: {} };
  const kept = { nodeSelector: { 'kubernetes.io/arch': 'amd64' }, affinity, priorityClassName: 'batch' };
  const helper = helperOf({ ...kept, resourceClaims: [{ name: 'gpu' }] });
  expect(helper).toMatchObject(kept);
  expect(helper).not.toHaveProperty('resourceClaims');
});

test.for([
  'cloud.google.com/gke-accelerator',
  'karpenter.k8s.aws/instance-gpu-name',
  'k8s.amazonaws.com/accelerator',
  'kubernetes.azure.com/accelerator',
  'nvidia.com/gpu.product',
])('a helper only prefers the nodes with %s', (key) => {
  const gpu = isIn(key, 'a100');
  const selected = helperOf({ nodeSelector: { [key]: 'a100', team: 'a' } });
  expect([selected.nodeSelector, selected.affinity]).toEqual([
    { team: 'a' },
    { nodeAffinity: preferring(gpu, isIn('team', 'a')) },
  ]);
  const nodeAffinityOf = (...terms) => helperOf({ affinity: { nodeAffinity: requiring(...terms) } }).affinity;
  expect(nodeAffinityOf([ZONE, gpu])).toEqual({ nodeAffinity: { ...requiring([ZONE]), ...preferring(ZONE, gpu) } });
  expect(nodeAffinityOf([ZONE], [gpu])).toEqual({ nodeAffinity: preferring(gpu) });
});

test('a helper drops the annotations that ask for a GPU, or name a container that it lacks', () => {
  const apparmor = 'container.apparmor.security.beta.kubernetes.io/trainable';
  const spec = annotated({ 'gke-gcsfuse/volumes': 'true', 'gpu-fraction': '0.5', [apparmor]: 'runtime/default' });
  const { annotations } = build(spec, as('helper')).metadata;
  expect(Object.keys(spec.template.metadata.annotations).filter((key) => key in annotations)).toEqual([
    'gke-gcsfuse/volumes',
  ]);
});
