import { expect, test } from 'vitest';
import { contextOn, scripted } from '../fixtures/loopback.ts';
import { owner } from '../fixtures/pods.ts';
import { childMetadata } from '../ownership.ts';
import { StatusStore } from './status-store.ts';
import { TrialStore } from './trial-store.ts';
import { WriteRetrier } from './write-retrier.ts';

const spec = { experiment: 'run', number: 0, parameters: { b: null, a: 1 }, attempt: 0 };
const status = { phase: 'Running', attempt: 0, iteration: 1 };
const save = (more) => ({ type: 'saveTrial', trial: 0, name: 'run-0', spec, ...more });
const trial = (resourceVersion, more, of = owner) => ({
  metadata: { ...childMetadata(of, 'run-0'), resourceVersion },
  spec,
  ...more,
});
const conflict = [409, { message: 'conflict' }];

async function storeOn(trials, answers) {
  const { api, requests } = await scripted(() => answers.shift());
  const { context, inputs } = contextOn(api);
  const store = new TrialStore(context);
  for (const stored of trials) store.remember(stored);
  return {
    store,
    context,
    requests,
    inputs,
    methods: () => requests.map(({ method }) => method),
  };
}

test('a short trial takes two writes, and a repeat none', async () => {
  const reordered = { ...spec, parameters: { a: 1, b: null } };
  const { store, methods } = await storeOn(
    [],
    [
      [201, trial('1', { spec: reordered })],
      [200, trial('2', { status })],
    ],
  );
  await store.save(save());
  await store.save(save({ status }));
  await store.save(save({ status }));
  expect(methods()).toEqual(['POST', 'PUT']);
});

test('an exploit is one write of the whole spec, guarded by the version', async () => {
  const next = { ...spec, attempt: 1, restore: { trial: 'run-1' } };
  const { store, requests } = await storeOn([trial('4')], [[200, trial('5', { spec: next })]]);
  await store.save(save({ spec: next }));
  expect(requests.map(({ body }) => body.map(({ value }) => value))).toEqual([['4', next]]);
});

test.for([
  ['only metadata changed', trial('7'), ['PUT', 'GET', 'PUT']],
  ['its own earlier request was stored', trial('7', { status }), ['PUT', 'GET']],
])('after a conflict it continues when %s', async ([, fresh, expected]) => {
  const { store, methods } = await storeOn([trial('4')], [conflict, [200, fresh], [200, trial('8', { status })]]);
  await store.save(save({ status }));
  expect(methods()).toEqual(expected);
});

test.for([{ spec: { ...spec, attempt: 5 } }, { status: { ...status, iteration: 9 } }])(
  "it never overwrites another writer's %j",
  async (change) => {
    const { store } = await storeOn([trial('4')], [conflict, [200, trial('7', change)]]);
    await expect(store.save(save({ status }))).rejects.toThrow('changed by someone else');
  },
);

test('a deleted Trial is reported once, and never created again', async () => {
  const { store, inputs, methods } = await storeOn(
    [trial('4')],
    [
      [404, {}],
      [404, {}],
    ],
  );
  await store.save(save({ status }));
  store.onDeleted({ name: 'run-0' });
  await store.save(save({ status }));
  expect(inputs).toEqual([{ type: 'trialDeleted', trial: 0 }]);
  expect(methods()).toEqual(['PUT', 'GET']);
});

test('after a gap in the watch, only a Trial older than the list counts as deleted', async () => {
  const second = { ...trial('12'), spec: { ...spec, number: 1 } };
  const { store, inputs } = await storeOn(
    [trial('4'), second],
    [[200, { items: [], metadata: { resourceVersion: '9' } }]],
  );
  await store.verify();
  expect(inputs).toEqual([{ type: 'trialDeleted', trial: 0 }]);
});

test("a name that an earlier experiment's Trial has stalls the experiment until it is free", async () => {
  const taken = [conflict, [200, trial('1', {}, { ...owner, uid: 'earlier' })]];
  const { store, context, inputs } = await storeOn([], [...Array(4).fill(taken).flat(), [201, trial('2')]]);
  await new WriteRetrier(context).retryWrite('Trial run-0', () => store.save(save()));
  expect(inputs.map(({ type, cause }) => [type, cause?.reason])).toEqual([
    ['stall', 'NameTaken'],
    ['stall', undefined],
  ]);
});

test("the status is written after an edit of the spec, but does not overwrite another leader's status", async () => {
  const experiment = (resourceVersion, created) => ({ metadata: { ...owner, resourceVersion }, status: { created } });
  const answers = [conflict, [200, experiment('2', 0)], [200, experiment('3', 1)], conflict, [200, experiment('4', 9)]];
  const { api, requests } = await scripted(() => answers.shift());
  const store = new StatusStore(api, experiment('1', 0));
  await store.save({ created: 1 });
  await expect(store.save({ created: 2 })).rejects.toThrow('changed by someone else');
  expect(requests.flatMap(({ body }) => body?.metadata.resourceVersion ?? [])).toEqual(['1', '2', '3']);
});
