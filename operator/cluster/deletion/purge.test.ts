import { expect, onTestFinished, test, vi } from 'vitest';
import { eventually } from '../fixtures/controller.ts';
import { quiet, scripted } from '../fixtures/loopback.ts';
import { config, owner, specWith } from '../fixtures/pods.ts';
import { Purge } from './purge.ts';

test('a purge gives up five minutes after its pod has left the queue', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  let pod = {};
  const { api } = await scripted(({ method, path, body }) => {
    if (path.includes('/experiments/')) return [404, {}];
    if (method !== 'POST') return [200, { items: [], metadata: { resourceVersion: '1' } }];
    pod = { ...body, metadata: { ...body.metadata, uid: 'pod', resourceVersion: '3' } };
    const gated = { ...pod.spec, schedulingGates: [{ name: 'kueue.x-k8s.io/admission' }] };
    return [201, { metadata: { ...pod.metadata, resourceVersion: '2' }, spec: gated }];
  });
  const reasons = [];
  const events = { record: (_owner, _level, { reason }) => reasons.push(reason) };
  const services = { api, events, config: { sidecar: config }, log: quiet, key: Buffer.alloc(32), term: { epoch: 1 } };
  const spec = specWith({ storage: { claimName: 'volume' } });
  const purge = new Purge({ ...services, nodeHealth: { lost: [] } }, { metadata: owner, spec });
  onTestFinished(() => purge.close());
  const done = purge.run(spec);
  await eventually(() => expect(reasons).toEqual(['Queued']));
  await vi.advanceTimersByTimeAsync(3_600_000);
  purge.observePod(pod, false);
  await vi.advanceTimersByTimeAsync(200_000);
  expect(reasons).toEqual(['Queued']);
  await vi.advanceTimersByTimeAsync(100_000);
  await done;
  expect(reasons).toEqual(['Queued', 'PurgeAbandoned']);
});
