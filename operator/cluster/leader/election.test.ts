import { once } from 'node:events';
import { expect, test } from 'vitest';
import { lifetime, quiet, scripted } from '../fixtures/loopback.ts';
import { Election } from './election.ts';

/** One Lease with a version check, which a test can make unreachable or change. */
async function arena(timing) {
  const world = { lease: undefined, down: false, version: 0 };
  const { api } = await scripted(({ method, body }) => {
    if (world.down) return [503, {}];
    if (method === 'GET') return world.lease ? [200, world.lease] : [404, {}];
    if (body.metadata.resourceVersion !== world.lease?.metadata.resourceVersion) return [409, {}];
    world.lease = { ...body, metadata: { ...body.metadata, resourceVersion: `${++world.version}` } };
    return [200, world.lease];
  });
  const stand = (identity) => {
    const life = lifetime();
    const terms = new EventTarget();
    const election = new Election({ api, log: quiet, namespace: 'ns', name: 'lease', identity, timing });
    const done = election.run((term) => terms.dispatchEvent(new CustomEvent('term', { detail: term })), life.signal);
    return { life, done, term: async () => (await once(terms, 'term'))[0].detail };
  };
  return { world, stand };
}

const FOR_EVER = { leaseMs: 3_600_000, renewMs: 600_000, retryMs: 20 };
const ended = ({ signal }) => signal.aborted || once(signal, 'abort');

test('a leader that is told to stop ends its term and hands over without a wait', async () => {
  const { stand } = await arena(FOR_EVER);
  const a = stand('a');
  const first = await a.term();
  const next = stand('b').term();
  a.life.abort();
  expect(first.isCurrent()).toBe(false);
  expect((await next).epoch).toBeGreaterThan(first.epoch);
});

test('a leader whose Lease is taken stops at once', async () => {
  const { world, stand } = await arena(FOR_EVER);
  const term = await stand('a').term();
  world.lease = { metadata: { ...world.lease.metadata, resourceVersion: 'other' }, spec: { holderIdentity: 'b' } };
  await ended(term);
  expect(world.lease.spec.holderIdentity).toBe('b');
});

test('a leader that cannot renew stops acting, and leads again with a higher epoch', async () => {
  const { world, stand } = await arena({ ...FOR_EVER, renewMs: 1500 });
  const a = stand('a');
  const first = await a.term();
  world.down = true;
  await ended(first);
  const next = a.term();
  world.down = false;
  expect((await next).epoch).toBeGreaterThan(first.epoch);
});

test('a Lease expires when it stays unchanged, whichever clock wrote it', async () => {
  const { world, stand } = await arena({ ...FOR_EVER, leaseMs: 100 });
  const metadata = { resourceVersion: 'x', annotations: { 'tunelet.dev/epoch': '99999999999' } };
  world.lease = { metadata, spec: { holderIdentity: 'dead', renewTime: '2999-01-01T00:00:00.000000Z' } };
  expect((await stand('b').term()).epoch).toBe(100_000_000_000);
});
