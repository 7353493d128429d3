import { expect, onTestFinished, test, vi } from 'vitest';
import { eventually, trialOf } from '../fixtures/controller.ts';
import { contextOn, scripted } from '../fixtures/loopback.ts';
import { owner, specWith } from '../fixtures/pods.ts';
import { Backlog } from './backlog.ts';
import { Recorder } from './recorder.ts';

const spec = specWith({ storage: { claimName: 'volume' } });
const running = { phase: 'Running', created: 0, startTime: 'then', folder: { owner: owner.uid, term: 1 } };

/** A recorder whose pods answer as the test says. */
async function recording({ status = running, answer = () => [404, {}] } = {}) {
  const { api, requests } = await scripted(answer);
  const { context, failures, inputs } = contextOn(api);
  const pods = { orders: [], started: [], reply: { folder: { owner: { ...owner, term: 1 } } } };
  const notice = (worker, notice) => recorder.onInput({ type: 'notice', worker, notice });
  const hello = (worker, records) => notice(worker, { type: 'hello', reports: [], draining: false, records });
  const podSet = {
    send(worker, order) {
      pods.orders.push({ worker, ...order });
      queueMicrotask(() => notice(worker, { type: 'taskDone', id: order.id, ...pods.reply }));
    },
    start({ name }) {
      pods.started.push(name);
      if (!pods.gated) queueMicrotask(() => hello(name, true));
    },
    stop() {},
  };
  const experiment = { metadata: { ...owner, resourceVersion: '1' }, spec, status };
  const recorder = new Recorder(context, podSet, experiment);
  const save = (number, version) => {
    recorder.onSavingTrial(number);
    recorder.onTrialSaved(trialOf(number), version);
  };
  const finish = () => recorder.recordStatus(experiment, { ...status, phase: 'Succeeded' });
  const entries = () => pods.orders.flatMap(({ request }) => request.entries);
  return { recorder, pods, hello, save, finish, entries, failures, requests, inputs };
}

test('a sidecar of the first release gets no folder order, and a helper pod writes the record in its place', async () => {
  const { recorder, pods, hello, save, finish, entries } = await recording();
  hello('released', undefined);
  save(0, '5');
  recorder.flush('released');
  expect((await finish()).warnings).toBeUndefined();
  expect(new Set(pods.orders.map(({ worker }) => worker))).toEqual(new Set(pods.started));
  expect([pods.started.length, entries().map(({ key }) => key), recorder.recorded]).toEqual([
    1,
    ['experiment', 0],
    '5',
  ]);
});

test('a volume that refuses the record gives a warning, and the experiment finishes', async () => {
  const { pods, hello, save, finish } = await recording();
  pods.reply = { error: 'ENOSPC: no space left on device' };
  hello('worker', true);
  save(0, '5');
  expect((await finish()).warnings).toEqual([{ reason: 'NotRecorded', message: expect.stringContaining('ENOSPC') }]);
});

test.each([
  [0, []],
  [2, ['FolderLost']],
])('another owner of term %i ends the driver with %j', async (term, errors) => {
  const { pods, hello, finish, failures } = await recording();
  pods.reply = { folder: { owner: { ...owner, uid: 'other', term } } };
  hello('worker', true);
  await finish();
  expect([...new Set(failures.map(({ name }) => name))]).toEqual(errors);
});

test('a new leader records only what the last one had not, and a deletion only while the namespace lives', async () => {
  let terminating = true;
  const answer = ({ method, path }) => {
    if (method === 'POST') return terminating ? [403, { message: 'it is being terminated' }] : [201, {}];
    return [200, path.endsWith('run-1') ? trialOf(1) : { metadata: owner }];
  };
  const status = { ...running, created: 3, folder: { ...running.folder, recorded: '10' } };
  const { recorder, hello, entries, requests } = await recording({ status, answer });
  for (const [number, resourceVersion] of ['9', '11'].entries())
    recorder.loadTrial({ ...trialOf(number), metadata: { resourceVersion } });
  recorder.start((number) => number < 2);
  hello('worker', true);
  await eventually(() => expect(requests.filter(({ method }) => method === 'POST').length).toBeGreaterThan(1));
  expect(entries().map(({ key }) => key)).toEqual([1]);
  terminating = false;
  await eventually(() => expect(entries().at(-1)).toMatchObject({ key: 2, object: null }));
});

test('what counts as recorded never passes a write whose answer is late', () => {
  const backlog = new Backlog('10');
  const store = (trial, version) => {
    backlog.onStored(trial, { key: trial, version, object: {} });
    for (const entry of backlog.take()) backlog.onAnswer(entry, true);
  };
  for (const trial of [0, 1]) backlog.onWriting(trial);
  store(1, '12');
  expect(backlog.recorded).toBe('10');
  store(0, '11');
  expect([backlog.recorded, backlog.isEmpty]).toEqual(['12', true]);
});

test('the time that its helper pod spends in a queue does not count against the record', async () => {
  const { recorder, pods, hello, save, finish, inputs } = await recording();
  const stalls = () => inputs.filter(({ type }) => type === 'stall').map(({ cause }) => cause?.reason);
  const now = performance.now.bind(performance);
  pods.gated = true;
  save(0, '5');
  const finished = finish();
  const [worker] = pods.started;
  recorder.onInput({ type: 'workerState', worker, cause: { reason: 'Queued', message: 'at the gate' } });
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 3_600_000);
  onTestFinished(() => clock.mockRestore());
  await eventually(() => expect(stalls()).toEqual(['Queued']));
  recorder.onInput({ type: 'workerState', worker });
  hello(worker, true);
  expect([(await finished).warnings, stalls()]).toEqual([undefined, ['Queued', undefined]]);
});
