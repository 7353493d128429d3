import { expect, test } from 'vitest';
import { config, exited, podIn, running, waiting } from '../fixtures/pods.ts';
import { ApiError } from '../kube/api-error.ts';
import { finalReportsOf, stageOf, terminationOf } from './termination.ts';
import { creationCause, eventCause, waitingCause } from './waiting.ts';

const target = (type, reason, message = 'words') => ({ conditions: [{ type, status: 'True', reason, message }] });
const failed = (reason) => ({ phase: 'Failed', reason, message: 'words' });
const noLauncher = exited(
  128,
  'StartError',
  'exec: "/tunelet/launcher": stat /tunelet/launcher: no such file or directory',
);
const killed = exited(137, 'Error');
const starting = waiting('PodInitializing');

test.for([
  ['Finished', false, podIn(exited(0), exited(0))],
  ['PodDeleted', false, podIn(killed, killed, {}, { deletionTimestamp: 'now' })],
  ['Preempted', false, podIn(killed, killed, target('DisruptionTarget', 'PreemptionByScheduler'))],
  ['Preempted', false, podIn(killed, killed, target('TerminationTarget', 'WorkloadEvictedDueToPreempted'))],
  [
    'Evicted',
    false,
    podIn(killed, killed, { ...failed('Evicted'), ...target('DisruptionTarget', 'TerminationByKubelet') }),
  ],
  ['NodeLost', false, podIn(running, running, target('DisruptionTarget', 'DeletionByPodGC'))],
  ['NodeLost', false, podIn(exited(255, 'Unknown'), exited(255, 'Unknown'))],
  ['NodeRejected', false, podIn(starting, starting, failed('OutOfnvidia.com/gpu'))],
  ['SidecarLate', false, podIn(running, noLauncher)],
  ['PodLimitExceeded', true, podIn(killed, killed, failed('Evicted'))],
  ['OutOfMemory', true, podIn(exited(0), exited(137, 'OOMKilled'))],
  ['SidecarExited', true, podIn(exited(1, 'Error', 'bad tar'), noLauncher)],
  ['ContainerExited', true, podIn(exited(0), exited(128, 'StartError', 'exec format error'))],
  [
    'InitContainerFailed',
    true,
    podIn(starting, starting, { initContainerStatuses: [{ name: 'fetch', state: exited(2) }] }),
  ],
])('a pod ends as %s, using a retry: %s', ([reason, crash, pod]) => {
  expect(terminationOf(pod)).toMatchObject({ cause: { reason }, crash });
});

test('running out of memory names the container and its limit', () => {
  expect(terminationOf(podIn(exited(0), exited(137, 'OOMKilled'))).cause.message).toMatch(
    /trainable.*2Gi.*spec.template/,
  );
  expect(terminationOf(podIn(exited(137, 'OOMKilled'), exited(0))).cause.message).toMatch(
    /tunelet.*256Mi.*workers.sidecar/,
  );
});

test('a sidecar that cannot start is the cause, and its pod is replaced only once that is fixed', () => {
  const stuck = podIn(waiting('ImagePullBackOff', 'no such image'), noLauncher);
  expect(waitingCause(stuck)).toEqual({ reason: 'ImageUnavailable', message: 'container tunelet: no such image' });
  expect(stageOf(stuck, config.image)).toBe('active');
  expect(stageOf(stuck, 'other.example/sidecar:1')).toBe('terminated');
  expect(stageOf(podIn(running, noLauncher), config.image)).toBe('terminated');
});

test('a pod that has just left its queue is not called unschedulable', () => {
  const causeWith = (reason) =>
    waitingCause(podIn(starting, starting, { conditions: [{ type: 'PodScheduled', status: 'False', reason }] }));
  expect([causeWith('SchedulingGated'), causeWith('Unschedulable').reason]).toEqual([undefined, 'Unschedulable']);
});

test('a container that outlives the other is given time to save', () => {
  const stages = [podIn(killed, running), podIn(running, killed), podIn(killed, waiting('ErrImagePull'))];
  expect(stages.map((pod) => stageOf(pod, config.image))).toEqual(['stopping', 'stopping', 'terminated']);
});

test('a termination message in another format gives no reports', () => {
  const report = { trial: 1, attempt: 0, sequence: 2, iteration: 3, metrics: {}, values: [], curve: [], marks: [] };
  const whole = { ...report, checkpoints: [], seconds: 1, stepSeconds: 1 };
  const reportsIn = (text) => finalReportsOf(podIn(exited(0, 'Completed', text), exited(0)));
  expect(reportsIn(JSON.stringify({ version: 1, reports: [whole] }))).toEqual([whole]);
  expect([
    reportsIn(JSON.stringify({ version: 1, reports: [report] })),
    reportsIn('panic'),
    reportsIn(undefined),
  ]).toEqual([[], [], []]);
});

test('only the latest Event counts', () => {
  const event = (reason, second, message = '') => ({ reason, message, lastTimestamp: `2030-01-01T00:00:0${second}Z` });
  const missing = event('FailedMount', 2, 'MountVolume.SetUp failed for volume "a" : secret "keys" not found');
  expect(eventCause([missing, event('Scheduled', 3)]).reason).toBe('SecretMissing');
  expect(eventCause([event('FailedAttachVolume', 1, 'Multi-Attach error')]).reason).toBe('MountFailed');
  expect(eventCause([event('Pulling', 2), missing])).toBeUndefined();
  expect(eventCause([event('FailedMount', 1, 'failed to sync configmap cache: timed out')])).toBeUndefined();
});

test.for([
  [403, 'pods "a" is forbidden: exceeded quota: gpus', 'QuotaExceeded'],
  [403, 'pods "a" is forbidden: violates PodSecurity', 'PodRefused'],
  [500, 'failed calling webhook "policy"', 'PodRefused'],
  [503, 'etcd is away', 'ApiUnavailable'],
])('a %i with "%s" is %s', ([code, message, reason]) => {
  expect(creationCause(new ApiError(code, message)).reason).toBe(reason);
});
