import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { contextOn } from '../fixtures/loopback.ts';
import { plan, podIn, running, specWith } from '../fixtures/pods.ts';
import { ApiError } from '../kube/api-error.ts';
import { PodSet } from '../workers/pod-set.ts';

// e2e/scenarios/nodes.test.ts loses real nodes. Here the test plays Kubernetes and the sidecars, second by second.

const answering = vi.hoisted(() => new Set());
vi.mock('../workers/sidecar-stream.ts', () => ({
  SidecarStream: class {
    constructor({ podUid }, listener) {
      this.podUid = podUid;
      if (this.answers) listener.notice({ type: 'hello', reports: [], draining: false });
    }
    get answers() {
      return answering.has(this.podUid);
    }
    get connected() {
      return this.answers;
    }
    tick() {}
    close() {}
  },
}));

const UNREACHABLE = { key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' };
const SCHEDULED = { type: 'PodScheduled', status: 'True' };
const CONTAINERS_READY = { type: 'ContainersReady', status: 'True' };
const nodeWith = (ready, ...taints) => ({
  spec: { taints },
  status: { conditions: [{ type: 'Ready', status: ready }] },
});
const podWith = (conditions = [], metadata = {}) =>
  podIn(running, running, { podIP: '127.0.0.1', startTime: 'then', conditions: [SCHEDULED, ...conditions] }, metadata);

beforeEach(() => {
  answering.clear();
  vi.useFakeTimers();
});
afterEach(() => vi.useRealTimers());

function clusterOf(pods, state = {}) {
  const cluster = { node: nodeWith('True'), kubeletRuns: true, refusal: undefined, reads: 0, ...state };
  const created = [];
  const deletions = [];
  let renewTime = 0;
  setInterval(() => cluster.kubeletRuns && renewTime++, 10_000);
  const read = async (answer) => {
    cluster.reads++;
    if (cluster.refusal !== undefined) throw new ApiError(cluster.refusal, 'refused');
    return answer;
  };
  const { context, inputs } = contextOn({
    list: (path) => (path.endsWith('nodes') ? read({ items: [cluster.node].filter(Boolean) }) : read({ items: [] })),
    find: () =>
      read(cluster.hasNoLease ? undefined : { spec: { renewTime: `${renewTime}`, leaseDurationSeconds: 40 } }),
    create: async (_, pod) => created.push(pod) && { ...pod, metadata: { ...pod.metadata, uid: pod.metadata.name } },
    delete: (_, options) => new Promise(() => deletions.push(options)),
  });
  const podSet = new PodSet(context);
  podSet.adopt({ pods, version: '10' });
  const ends = () => inputs.filter(({ type }) => type === 'workerEnded');
  return Object.assign(cluster, {
    podSet,
    inputs,
    deletions,
    /** Waits until one more pod has ended, or for that many seconds. */
    async nextEnd(most) {
      const before = ends().length;
      for (let seconds = 1; seconds <= most; seconds++) {
        await vi.advanceTimersByTimeAsync(1000);
        const end = ends()[before];
        if (end) return { seconds, worker: end.worker, crash: end.crash, ...end.cause };
      }
      return undefined;
    },
    start(name, pod = {}) {
      podSet.start({ spec: specWith({ pod }), name, plan });
      return created.at(-1).spec.affinity?.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
        .nodeSelectorTerms;
    },
  });
}

test.each([
  ['stops renewing its Lease', { kubeletRuns: false }, 31, 'has not renewed its Lease for 25 s'],
  ['is unreachable, and has no Lease', { hasNoLease: true, node: nodeWith('Unknown') }, 6, 'marked it as unreachable'],
  ['is deleted', { node: undefined }, 6, 'its Node was deleted'],
  ['is out of service', { node: nodeWith('True', { key: 'node.kubernetes.io/out-of-service' }) }, 6, 'out of service'],
])('a silent pod whose node %s is given up without using a retry', async (_, state, seconds, evidence) => {
  const cluster = clusterOf([podWith()], state);
  const end = await cluster.nextEnd(60);
  expect(end).toMatchObject({ reason: 'NodeLost', crash: false, message: expect.stringContaining(evidence) });
  expect(end.seconds).toBeOneOf([seconds, seconds + 1]);
  cluster.podSet.stop(end.worker);
  expect(cluster.deletions).toMatchObject([{ gracePeriodSeconds: 2 }]);
});

test('a pod that answers trains on without its kubelet, and its node is not even read', async () => {
  answering.add('pod-uid');
  const marked = podWith([CONTAINERS_READY, { type: 'Ready', status: 'False' }]);
  const cluster = clusterOf([marked], { kubeletRuns: false, node: nodeWith('Unknown', UNREACHABLE) });
  expect([await cluster.nextEnd(200), cluster.reads]).toEqual([undefined, 0]);
});

test.each([
  ['renews its Lease', {}],
  ['is ready, and has no Lease', { hasNoLease: true }],
  ['may not be read', { refusal: 403 }],
])('a silent pod whose node %s is given 90 s, once another pod has answered', async (_, state) => {
  answering.add('other');
  const cluster = clusterOf([podWith(), podWith([], { name: 'other', uid: 'other' })], state);
  expect(await cluster.nextEnd(100)).toMatchObject({ worker: 'run-3-1', reason: 'SidecarUnreachable', seconds: 90 });
  expect(cluster.reads).toBeLessThan(state.refusal ? 3 : 20);
});

test('a Lease that could not be renewed while the API server was away is not held against its node', async () => {
  const cluster = clusterOf([podWith()], { kubeletRuns: false });
  expect(await cluster.nextEnd(24)).toBeUndefined();
  cluster.refusal = 0;
  expect(await cluster.nextEnd(60)).toBeUndefined();
  cluster.refusal = undefined;
  expect(await cluster.nextEnd(12)).toBeUndefined();
  cluster.kubeletRuns = true;
  expect(await cluster.nextEnd(100)).toBeUndefined();
});

test.each([
  ['Kubernetes has marked it', podWith([CONTAINERS_READY, { type: 'Ready', status: 'False' }]), 5],
  ['no kubelet takes it', podIn(undefined, undefined, { conditions: [SCHEDULED] }), 60],
  ['it pulls its image', podIn(undefined, undefined, { conditions: [SCHEDULED], startTime: 'then' }), undefined],
  ['its template names the node', podIn(undefined, undefined), undefined],
  [
    'only a readiness gate is closed',
    podWith([CONTAINERS_READY, { type: 'Ready', status: 'False', reason: 'ReadinessGatesNotReady' }]),
    undefined,
  ],
])('where nodes may not be read, the pod itself says whether its node is lost: %s', async (_, pod, seconds) => {
  expect((await clusterOf([pod], { refusal: 403 }).nextEnd(100))?.seconds).toBe(seconds);
});

const NOT_THERE = { key: 'metadata.name', operator: 'NotIn', values: ['node'] };

test("new pods exclude a lost node, in each of the template's own terms, until a taint does that", async () => {
  const cluster = clusterOf([podWith()], { kubeletRuns: false });
  expect(cluster.start('early')).toBeUndefined();
  await cluster.nextEnd(60);
  const zones = ['a', 'b'].map((zone) => ({ matchExpressions: [{ key: 'zone', operator: 'In', values: [zone] }] }));
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: zones } } };
  expect(cluster.start('zoned', { affinity })).toEqual(zones.map((term) => ({ ...term, matchFields: [NOT_THERE] })));
  expect(cluster.start('pinned', { nodeName: 'node' })).toBeUndefined();

  cluster.node = nodeWith('Unknown', UNREACHABLE);
  expect(await cluster.nextEnd(10)).toMatchObject({ worker: 'zoned', crash: false });
  expect(cluster.start('late')).toBeUndefined();
  expect(cluster.start('tolerant', { tolerations: [{ operator: 'Exists' }] })).toEqual([{ matchFields: [NOT_THERE] }]);
  expect(await cluster.nextEnd(300)).toBeUndefined();

  Object.assign(cluster, { kubeletRuns: true, node: nodeWith('True') });
  expect(await cluster.nextEnd(20)).toMatchObject({ worker: 'tolerant', crash: false });
});

test("a lost pod's deletion frees no GPU, so it does not hide that another cannot be scheduled", async () => {
  const cluster = clusterOf([podWith()], { node: undefined });
  cluster.podSet.stop((await cluster.nextEnd(60)).worker);
  cluster.start('next');
  await cluster.nextEnd(1);
  const conditions = [{ type: 'PodScheduled', status: 'False', message: 'Insufficient nvidia.com/gpu' }];
  const pending = podIn(undefined, undefined, { conditions }, { name: 'next', uid: 'next', resourceVersion: '11' });
  cluster.podSet.observe({ ...pending, spec: { ...pending.spec, nodeName: undefined } }, false);
  expect(cluster.inputs.at(-1)).toMatchObject({ worker: 'next', cause: { reason: 'Unschedulable' } });
});
