import { expect, test } from 'vitest';
import { quotaCause } from './quotas.ts';

const resources = { requests: { cpu: '100m' }, limits: { cpu: '1', memory: '1Gi', 'nvidia.com/gpu': 2 } };
const pod = { containers: [{ name: 'trainable', resources }] };
const check = (spec, own = pod) => quotaCause(own, 3, [{ metadata: { name: 'team' }, spec }])?.message;

test.each([
  ['pods', '2', '3'],
  ['count/pods', '2', '3'],
  ['cpu', '299m', '0.3'],
  ['requests.cpu', '299m', '0.3'],
  ['limits.cpu', '2', '3'],
  ['requests.memory', '3G', '3Gi'],
  ['requests.nvidia.com/gpu', '5', '6'],
])('three pods never fit %s of %s, and do fit %s', (name, small, enough) => {
  expect(check({ hard: { [name]: small } })).toContain(`need ${enough} of ${name} `);
  expect(check({ hard: { [name]: enough } })).toBeUndefined();
});

test('what Kubernetes may not count is no reason to refuse', () => {
  const hard = { pods: '0' };
  expect(check({ hard, scopes: ['BestEffort'] })).toBeUndefined();
  expect(check({ hard, scopeSelector: { matchExpressions: [{ scopeName: 'PriorityClass' }] } })).toBeUndefined();
  expect(check({ hard: { 'limits.nvidia.com/gpu': '0', 'nvidia.com/gpu': '0' } })).toBeUndefined();
  expect(check({ hard: { 'limits.cpu': '2' } }, { ...pod, resources: { limits: { cpu: '500m' } } })).toBeUndefined();
});
