import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { contextOn, scripted } from '../fixtures/loopback.ts';
import { exited, plan, podIn, running, specWith, waiting } from '../fixtures/pods.ts';
import { PodSet } from './pod-set.ts';

// A pod's address is never connected to here: this replaces a stream that gets no answer.
vi.mock('./sidecar-stream.ts', () => ({
  SidecarStream: class {
    connected = false;
    tick() {}
    close() {}
  },
}));

const NAME = 'run-3-1';
const creating = waiting('ContainerCreating');
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 5 });
const seconds = (count) => vi.advanceTimersByTime(1000 * count);

beforeEach(() => vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] }));
afterEach(() => vi.useRealTimers());

async function podSetOf(pods, answer = () => [500, {}]) {
  const { api, requests } = await scripted(answer);
  const { context, inputs, failures } = contextOn(api);
  const podSet = new PodSet(context);
  podSet.adopt({ pods, version: '10' });
  const notified = () => inputs.map(({ type, cause }) => (cause ? `${type} ${cause.reason}` : type));
  return { podSet, notified, requests, failures };
}

test('a pod on a lost node counts as gone once it is past its deletion deadline', async () => {
  const deletionTimestamp = new Date(Date.now() + 30_000).toISOString();
  const { notified, podSet } = await podSetOf([podIn(running, running, {}, { deletionTimestamp })]);
  seconds(30);
  expect(notified()).toEqual([]);
  seconds(20);
  expect(notified()).toEqual(['workerEnded PodDeleted', 'workerGone']);
  expect(podSet.size).toBe(0);
});

test('a watch event for an older version, or for another pod of that name, is ignored', async () => {
  const { notified, podSet } = await podSetOf([podIn(running, running)]);
  podSet.observe(podIn(exited(1), exited(1), {}, { resourceVersion: '9' }), false);
  podSet.observe(podIn(exited(1), exited(1), {}, { resourceVersion: '11', uid: 'earlier' }), true);
  expect(notified()).toEqual([]);
});

test('a trainable that outlives its sidecar has the grace period to save', async () => {
  const { notified } = await podSetOf([podIn(exited(137), running)]);
  seconds(30);
  expect(notified()).toEqual([]);
  seconds(5);
  expect(notified()).toEqual(['workerEnded SidecarExited']);
});

test("waiting for resources that one of the experiment's own pods is freeing is not a stall", async () => {
  const conditions = [{ type: 'PodScheduled', status: 'False', message: 'Insufficient nvidia.com/gpu' }];
  const old = podIn(exited(0), exited(0), {}, { name: 'old', uid: 'old' });
  const { notified, podSet } = await podSetOf([old, podIn(undefined, undefined, { conditions })]);
  seconds(20);
  podSet.observe({ ...old, metadata: { ...old.metadata, resourceVersion: '11' } }, true);
  seconds(2);
  expect(notified()).toEqual(['workerEnded Finished', 'workerGone']);
  seconds(3);
  expect(notified().at(-1)).toBe('workerState Unschedulable');
});

test('a pod that is stopped while it is being created is deleted, and one that was never created is gone at once', async () => {
  const { notified, podSet, requests } = await podSetOf([], ({ method, body }) => {
    if (method === 'DELETE') return [404, {}];
    if (body.metadata.name !== NAME) return [403, { message: 'exceeded quota' }];
    podSet.stop(NAME);
    return [201, podIn(creating, creating)];
  });
  podSet.start({ spec: specWith(), name: 'refused', plan });
  await eventually(() => expect(notified()).toEqual(['workerState QuotaExceeded']));
  podSet.stop('refused');
  podSet.start({ spec: specWith(), name: NAME, plan });
  await eventually(() => expect(notified().filter((type) => type === 'workerGone')).toHaveLength(2));
  expect(requests.filter(({ method }) => method === 'DELETE').map(({ body }) => body.preconditions)).toEqual([
    { uid: 'pod-uid' },
  ]);
});

test('after a gap in the watch a missing pod is gone, and an unknown one makes the operator load the experiment again', async () => {
  let items = [];
  const { notified, podSet, failures } = await podSetOf([podIn(running, running)], () => [
    200,
    { items, metadata: { resourceVersion: '20' } },
  ]);
  podSet.resync();
  seconds(1);
  await eventually(() => expect(notified()).toEqual(['workerEnded PodDeleted', 'workerGone']));
  items = [podIn(creating, creating, {}, { name: 'stray', resourceVersion: '21' })];
  podSet.observe(items[0], false);
  seconds(1);
  await eventually(() => expect(failures.map(String)).toEqual(['StaleState: pod stray is unknown']));
});

test('a sidecar that does not answer stalls its experiment, and in the end is replaced without using a retry', async () => {
  const { notified } = await podSetOf([podIn(running, running, { podIP: '127.0.0.1' })]);
  seconds(10);
  expect(notified()).toEqual(['workerState SidecarUnreachable']);
  seconds(600);
  expect(notified().at(-1)).toBe('workerEnded SidecarUnreachable');
});
