import { expect, test } from 'vitest';
import { specWith } from '../fixtures/pods.ts';
import { ApiError } from '../kube/api-error.ts';
import { blockedStatus } from './blocked-status.ts';
import { capacityCause } from './capacity.ts';
import { templateErrors } from './dry-run.ts';

const asking = (limits, pod) => specWith({ container: { resources: { limits } }, pod });
const nodes = [
  { allocatable: { cpu: '64', memory: '256Gi', 'amd.com/gpu': '0' } },
  { allocatable: { cpu: '7910m', memory: '32Gi', 'nvidia.com/gpu': '2' }, labels: { pool: 'small' } },
];

test('a pod must fit on one node', () => {
  expect(capacityCause(asking({ cpu: 7, 'nvidia.com/gpu': 2 }), nodes)).toBeUndefined();
  expect(capacityCause(asking({ memory: '1Ti' }), nodes).message).toContain(
    '1024.5Gi of memory, and the largest node has 256Gi',
  );
  expect(capacityCause(asking({ cpu: 8, 'nvidia.com/gpu': 1 }), nodes).message).toContain(
    'no single node has all of that',
  );
});

test("the sidecar's request counts too", () => {
  expect(capacityCause(asking({ cpu: 64 }), nodes, { requests: { cpu: '50m' } }).message).toMatch(
    /sidecar.*64.05 of cpu/,
  );
});

const onPool = (pool) => ({ nodeSelector: { pool } });
const pools = { nodeSelectorTerms: [{ matchExpressions: [{ key: 'pool', operator: 'In', values: ['large'] }] }] };

test.for([
  ['a GPU that no node has, whatever else it needs', { 'example.com/gpu': 1, memory: '1Ti' }],
  ['a GPU whose device plugin has left a zero', { 'amd.com/gpu': 1 }],
  ['a device class', { 'deviceclass.resource.kubernetes.io/gpu.nvidia.com': 1 }],
  ['a pool that has no node', { 'nvidia.com/gpu': 8 }, onPool('large')],
  [
    'a pool by affinity',
    { 'nvidia.com/gpu': 8 },
    { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: pools } } },
  ],
])('a pod is created that asks for %s', ([, limits, pod]) => {
  expect(capacityCause(asking(limits, pod), nodes)).toBeUndefined();
});

test.for([
  ['aws:///eu-west-1a/i-1', undefined],
  ['gce://project/zone/node', undefined],
  ['kind://docker/kind/node', 'InsufficientCapacity'],
  ['', 'InsufficientCapacity'],
])('with the providerID "%s", a pod that is larger than its pool gets the refusal %s', ([providerID, reason]) => {
  const provided = nodes.map((node) => ({ ...node, providerID }));
  expect(capacityCause(asking({ 'nvidia.com/gpu': 8 }, onPool('small')), provided)?.reason).toBe(reason);
});

test('nothing is refused where the nodes cannot be read', () => {
  expect(capacityCause(asking({ 'nvidia.com/gpu': 99 }), [])).toBeUndefined();
});

test("a dry run's errors name the template's fields, and a policy's refusal is not a template error", () => {
  const causes = [{ field: 'spec.containers[2].image', message: 'Required value' }];
  expect(templateErrors(new ApiError(422, 'invalid', causes))).toEqual([
    'spec.template.spec.containers[1].image: Required value',
  ]);
  expect(templateErrors(new ApiError(422, "ValidatingAdmissionPolicy 'p' denied request: no", causes))).toEqual([]);
});

test('an invalid spec fails an experiment that never ran, and only stalls one that has', () => {
  const cause = { reason: 'InvalidSpec', message: 'spec.budget: no' };
  const trueConditions = ({ conditions }) =>
    conditions.filter(({ status }) => status === 'True').map(({ type }) => type);
  const fresh = blockedStatus({ metadata: { generation: 1 } }, cause, new Date(0));
  expect([fresh.phase, trueConditions(fresh)]).toEqual(['Failed', ['Failed']]);
  expect(blockedStatus({ metadata: { generation: 1 }, status: fresh }, cause, new Date())).toEqual(fresh);

  const status = { ...fresh, phase: 'Running', created: 4, search: { algorithm: 'tpe', seed: 3 } };
  const blocked = blockedStatus({ metadata: { generation: 2 }, status }, cause, new Date());
  expect(blocked).toMatchObject({ phase: 'Running', created: 4, search: status.search, observedGeneration: 1 });
  expect(trueConditions(blocked)).toEqual(['Stalled']);
});
