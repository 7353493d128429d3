import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { scripted, siteOn } from '../fixtures/loopback.ts';
import { exited, plan, podIn, running, specWith, waiting } from '../fixtures/pods.ts';
import { Fleet } from './fleet.ts';

// A pod's address is never dialled here: this stands for a stream that gets no answer.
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

async function fleetOf(pods, answer = () => [500, {}]) {
  const { api, requests } = await scripted(answer);
  const { site, inputs, failures } = siteOn(api);
  const fleet = new Fleet(site);
  fleet.adopt({ pods, version: '10' });
  const told = () => inputs.map(({ type, cause }) => (cause ? `${type} ${cause.reason}` : type));
  return { fleet, told, requests, failures };
}

test('a pod on a lost node counts as gone once it is past its deletion deadline', async () => {
  const deletionTimestamp = new Date(Date.now() + 30_000).toISOString();
  const { told, fleet } = await fleetOf([podIn(running, running, {}, { deletionTimestamp })]);
  seconds(30);
  expect(told()).toEqual([]);
  seconds(20);
  expect(told()).toEqual(['workerEnded PodDeleted', 'workerGone']);
  expect(fleet.size).toBe(0);
});

test('news of an older version, or of another pod of that name, is passed over', async () => {
  const { told, fleet } = await fleetOf([podIn(running, running)]);
  fleet.observe(podIn(exited(1), exited(1), {}, { resourceVersion: '9' }), false);
  fleet.observe(podIn(exited(1), exited(1), {}, { resourceVersion: '11', uid: 'earlier' }), true);
  expect(told()).toEqual([]);
});

test('a trainable that outlives its sidecar has the grace period to save', async () => {
  const { told } = await fleetOf([podIn(exited(137), running)]);
  seconds(30);
  expect(told()).toEqual([]);
  seconds(5);
  expect(told()).toEqual(['workerEnded SidecarExited']);
});

test("a wait for a place that one of the experiment's own pods is leaving is no stall", async () => {
  const conditions = [{ type: 'PodScheduled', status: 'False', message: 'Insufficient nvidia.com/gpu' }];
  const old = podIn(exited(0), exited(0), {}, { name: 'old', uid: 'old' });
  const { told, fleet } = await fleetOf([old, podIn(undefined, undefined, { conditions })]);
  seconds(20);
  fleet.observe({ ...old, metadata: { ...old.metadata, resourceVersion: '11' } }, true);
  seconds(2);
  expect(told()).toEqual(['workerEnded Finished', 'workerGone']);
  seconds(3);
  expect(told().at(-1)).toBe('workerState Unschedulable');
});

test('a pod that is stopped while it is being made is deleted, and one that never was is gone at once', async () => {
  const { told, fleet, requests } = await fleetOf([], ({ method, body }) => {
    if (method === 'DELETE') return [404, {}];
    if (body.metadata.name !== NAME) return [403, { message: 'exceeded quota' }];
    fleet.stop(NAME);
    return [201, podIn(creating, creating)];
  });
  fleet.start({ spec: specWith(), name: 'refused', plan });
  await eventually(() => expect(told()).toEqual(['workerState QuotaExceeded']));
  fleet.stop('refused');
  fleet.start({ spec: specWith(), name: NAME, plan });
  await eventually(() => expect(told().filter((type) => type === 'workerGone')).toHaveLength(2));
  expect(requests.filter(({ method }) => method === 'DELETE').map(({ body }) => body.preconditions)).toEqual([
    { uid: 'pod-uid' },
  ]);
});

test('after a gap in the watch a missing pod is gone, and an unknown one ends the session', async () => {
  let items = [];
  const { told, fleet, failures } = await fleetOf([podIn(running, running)], () => [
    200,
    { items, metadata: { resourceVersion: '20' } },
  ]);
  fleet.distrust();
  seconds(1);
  await eventually(() => expect(told()).toEqual(['workerEnded PodDeleted', 'workerGone']));
  items = [podIn(creating, creating, {}, { name: 'stray', resourceVersion: '21' })];
  fleet.observe(items[0], false);
  seconds(1);
  await eventually(() => expect(failures.map(String)).toEqual(['OutOfDate: pod stray is unknown']));
});

test('a sidecar that does not answer stalls its experiment, and in the end is replaced with no blame', async () => {
  const { told } = await fleetOf([podIn(running, running, { podIP: '127.0.0.1' })]);
  seconds(10);
  expect(told()).toEqual(['workerState SidecarUnreachable']);
  seconds(600);
  expect(told().at(-1)).toBe('workerEnded SidecarUnreachable');
});
