import { expect, test, vi } from 'vitest';
import { amountOf } from '../../api/quantity.ts';
import { lifetime, scripted } from '../fixtures/loopback.ts';
import { pathOf, resourceOf } from './paths.ts';
import { RateLimiter } from './rate-limiter.ts';
import { isNewer, watch } from './watch.ts';

const PODS = pathOf('pods', 'team');

test('requests carry the credentials and share a connection', async () => {
  const { api, requests } = await scripted(() => [200, {}]);
  await api.get(PODS);
  await api.patch(PODS, [{ op: 'replace', path: '/a', value: { ü: null } }]);
  expect(requests[0].headers.authorization).toBe('Bearer secret');
  expect(requests[1]).toMatchObject({
    port: requests[0].port,
    headers: { 'content-type': 'application/json-patch+json' },
    body: [{ value: { ü: null } }],
  });
});

test("a refusal keeps the server's message, and find returns undefined for a 404", async () => {
  const causes = [{ field: 'spec.x', message: 'bad' }];
  const { api } = await scripted(({ method }) =>
    method === 'GET' ? [404, {}] : [422, { message: 'no', details: { causes } }],
  );
  await expect(api.create(PODS, {})).rejects.toMatchObject({ code: 422, message: 'no', causes });
  expect(await api.find(PODS)).toBeUndefined();
});

test.for(['before the answer', 'within it'])('a server that stops sending %s times out', async (when) => {
  const { api } = await scripted((_, response) => when === 'within it' && response.write('{'));
  await expect(api.within({ silenceMs: 50 }).get(PODS)).rejects.toMatchObject({ code: 0 });
});

test('a 429 delays every lane for as long as it asks, and the request is repeated', async () => {
  const limiter = new RateLimiter(100, 100);
  const pause = vi.spyOn(limiter, 'pause');
  const answer = (_, __, count) => (count === 1 ? [429, {}, { 'retry-after': '0.05' }] : [200, { ok: true }]);
  const { api } = await scripted(answer, { limiter });
  expect(await api.get(PODS)).toEqual({ ok: true });
  expect(pause.mock.calls).toEqual([[50]]);
});

test('an exempt request bypasses the queue, and one whose scope was aborted is never sent', async () => {
  const limiter = new RateLimiter(100, 100, 1);
  const { api, requests } = await scripted(() => [200, {}], { limiter });
  const blocker = Promise.withResolvers();
  void limiter.run('', () => blocker.promise);
  const life = lifetime();
  const late = api.within({ signal: life.signal }).get('/late');
  await api.within({ exempt: true }).get('/lease');
  life.abort();
  blocker.resolve();
  await expect(late).rejects.toThrow(/abort/);
  expect(requests.map(({ path }) => path)).toEqual(['/lease']);
});

test('lanes take turns at the rate that is allowed', async ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const limiter = new RateLimiter(10, 1);
  const order = [];
  for (const lane of 'aaaaabc') void limiter.run(lane, async () => order.push(lane));
  await vi.advanceTimersByTimeAsync(350);
  expect(order.join('')).toBe('aabc');
  expect(limiter.waiting).toBe(3);
});

test('a list is read in pages', async () => {
  const { api } = await scripted(({ query }) => [
    200,
    query.continue
      ? { items: [2], metadata: {} }
      : { items: [1], metadata: { continue: 'more', resourceVersion: '5' } },
  ]);
  expect(await api.list(PODS)).toEqual({ items: [1, 2], metadata: { resourceVersion: '5' } });
});

test('a watch resumes after each kind of error, and reports a gap only when there is one', async () => {
  const event = (type, resourceVersion) => `${JSON.stringify({ type, object: { metadata: { resourceVersion } } })}\n`;
  const script = [
    (response) => response.write(event('ADDED', '2') + event('BOOKMARK', '3'), () => response.socket.end()),
    () => [500, {}],
    (response) => response.end(`${event('MODIFIED', '4')}{"type":"ERROR","object":{"code":410}}\n`),
    (response) =>
      response.write(event('DELETED', '9').slice(0, 9), () => response.write(event('DELETED', '9').slice(9))),
  ];
  const lists = ['1', '8'];
  const { api, requests } = await scripted(({ query }, response) =>
    query.watch ? script.shift()(response) : [200, { metadata: { resourceVersion: lists.shift() } }],
  );
  const seen = [];
  const life = lifetime();
  const onChange = ({ metadata }, deleted) => {
    seen.push(metadata.resourceVersion);
    if (deleted) life.abort();
  };
  await watch(api, { path: PODS, onChange, onGap: () => void seen.push('gap'), onError() {} }, life.signal);
  expect(seen).toEqual(['gap', '2', '4', 'gap', '9']);
  expect(requests.flatMap(({ query }) => query.resourceVersion ?? [])).toEqual(['1', '3', '3', '8']);
});

test('versions, quantities and paths are read as Kubernetes writes them', () => {
  expect([isNewer('10', '9'), isNewer('9', '10'), isNewer('7', '7'), isNewer('1', '')]).toEqual([
    true,
    false,
    false,
    true,
  ]);
  const quantities = ['500m', '2Gi', '1e3', '1E', 4, '1.5k', undefined, 'lots'];
  expect(quantities.map(amountOf)).toEqual([0.5, 2 ** 31, 1000, 1e18, 4, 1500, 0, 0]);
  expect([`${pathOf('trials', 'a', 'b')}/status`, pathOf('nodes')].map(resourceOf)).toEqual(['trials', 'nodes']);
});
