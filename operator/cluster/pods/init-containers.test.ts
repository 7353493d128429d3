import { expect, test } from 'vitest';
import { exited, podIn, running, waiting } from '../fixtures/pods.ts';
import { crashingSidecar } from './init-containers.ts';
import { waitingCause } from './waiting.ts';

const NOW = 1_000_000;
const since = (seconds) => ({ running: { startedAt: new Date(NOW - 1000 * seconds).toISOString() } });
const crashed = { restartCount: 2, lastState: exited(3) };

function podWith(restartPolicy, status, own = waiting('PodInitializing')) {
  const pod = podIn(own, own, { initContainerStatuses: [{ name: 'fetch', restartCount: 0, ...status }] });
  return { ...pod, spec: { ...pod.spec, initContainers: [{ name: 'fetch', restartPolicy }] } };
}

test.each([
  [undefined, { state: since(29) }, undefined],
  [undefined, { state: since(30) }, 'InitContainerWaiting'],
  ['Always', { state: since(30), started: false }, 'InitContainerWaiting'],
  ['Always', { state: since(300), started: true }, undefined],
  ['Always', { ...crashed, state: waiting('CrashLoopBackOff') }, 'NativeSidecarCrashing'],
  ['Always', { ...crashed, state: exited(3) }, 'NativeSidecarCrashing'],
  ['Always', { ...crashed, state: since(1) }, 'NativeSidecarCrashing'],
  ['Always', { ...crashed, state: since(60), started: true }, undefined],
  ['Always', { state: waiting('ErrImagePull') }, 'ImageUnavailable'],
])('an init container with the restart policy %s in %j gives %s', (policy, status, reason) => {
  expect(waitingCause(podWith(policy, status), NOW)?.reason).toBe(reason);
});

test('a native sidecar that crashes beside a running trial is no stall, and one that ends with its pod no crash', () => {
  const pod = podWith('Always', { ...crashed, state: waiting('CrashLoopBackOff') }, running);
  expect(waitingCause(pod, NOW)).toBeUndefined();
  expect(crashingSidecar(pod, NOW).message).toMatch(/fetch exits with code 3; see kubectl logs run-3-1 -c fetch/);
  expect(crashingSidecar(podWith('Always', { state: exited(143) }, running), NOW)).toBeUndefined();
});
