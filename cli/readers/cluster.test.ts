import { expect, onTestFinished, test, vi } from 'vitest';
import { API_VERSION } from '../../operator/api/names.ts';
import { scripted } from '../../operator/cluster/fixtures/loopback.ts';
import { ClusterReader } from './cluster.ts';

const experiment = { metadata: { name: 'e', namespace: 'n', uid: 'u', resourceVersion: '1' } };
const trial = (number, version, uid = 'u') => ({
  metadata: {
    name: `e-${number}`,
    resourceVersion: `${version}`,
    ownerReferences: [{ apiVersion: API_VERSION, kind: 'Experiment', name: 'e', uid, controller: true }],
  },
  spec: { number },
  status: { iteration: version },
});

test('a followed run gives each change once, also those that were missed while its watch had expired', async () => {
  const lists = { experiments: [experiment], trials: [trial(1, 1), trial(0, 1), trial(7, 1, 'another')] };
  const watches = {};
  const { api } = await scripted(({ path, query }, response) => {
    const kind = path.split('/').at(-1);
    if (kind === 'e') return [200, experiment];
    if (!query.watch) return [200, { items: lists[kind], metadata: { resourceVersion: '1' } }];
    watches[kind] = response.writeHead(200);
  });
  const send = async (kind, type, object) => {
    await vi.waitFor(() => expect(watches[kind]).toBeDefined(), 60_000);
    watches[kind].write(`${JSON.stringify({ type, object })}\n`);
  };
  const reader = new ClusterReader({ client: api, namespace: 'n' }, 'e');
  onTestFinished(() => reader.close());
  const run = await reader.follow();
  const nextChanges = () => vi.waitUntil(() => [run.refresh()].find((changed) => changed.length > 0), 60_000);
  expect([run.refresh(), run.refresh()]).toEqual([[0, 1], []]);

  await send('trials', 'MODIFIED', trial(1, 2));
  expect([await nextChanges(), run.trial(1)]).toEqual([[1], trial(1, 2)]);
  const lost = { phase: 'Pending', attempt: 1, reason: 'NodeLost', message: 'node a is lost' };
  for (const status of [{ phase: 'Running', attempt: 0 }, lost, lost, { ...lost, reason: 'Unschedulable' }])
    await send('trials', 'MODIFIED', { ...trial(1, 2), status });
  await vi.waitUntil(() => run.refresh() && run.trial(1).status.reason === 'Unschedulable', 60_000);
  expect([run.takeRestarts(), run.takeRestarts()]).toEqual([['e-1 starts again (NodeLost): node a is lost'], []]);
  await send('trials', 'DELETED', trial(1, 3));
  expect([await nextChanges(), run.trial(1)]).toEqual([[1], undefined]);

  lists.trials = [trial(2, 4)];
  await send('trials', 'ERROR', { code: 410, message: 'too old' });
  expect([await nextChanges(), [...run.trials()]]).toEqual([[0, 2], [trial(2, 4)]]);

  await send('experiments', 'DELETED', experiment);
  await vi.waitFor(() => expect(() => run.refresh()).toThrow('e has been deleted'), 60_000);
});
