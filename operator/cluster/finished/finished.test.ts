import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { eventually, serverWith, startLeader, trialOf } from '../fixtures/controller.ts';
import { exited, podIn, specWith } from '../fixtures/pods.ts';

const HOUR = 3600;
const spec = specWith({
  container: { resources: { limits: { 'nvidia.com/gpu': 2 } } },
  objectives: [{ metric: 'score', mode: 'max' }],
  parameters: [{ name: 'x', int: { min: 0, max: 99 } }],
  search: { algorithm: 'random' },
  budget: { trials: 3, maxFailedTrials: 0 },
});
const running = { format: 1, observedGeneration: 1, phase: 'Running', conditions: [], created: 3 };
const crashed = { phase: 'Failed', reason: 'TrainableError', completionTime: '2020-01-01T00:00:00Z' };
const TRIALS = {
  Succeeded: () => [0, 1, 2].map((number) => trialOf(number, { value: number })),
  Failed: () => [trialOf(0, { value: 0 }), trialOf(1, { value: 1 }), trialOf(2, crashed)],
};
const PHASES = Object.keys(TRIALS);

/** An experiment that a real engine has finished an hour ago, with the leader that ran it stopped. */
async function finished(phase, { lastRelease = false, more = {} } = {}) {
  const status = { ...running, search: { algorithm: 'random', seed: 1 } };
  const server = await serverWith({ spec: { ...spec, ...more }, status, trials: TRIALS[phase]() });
  const first = await startLeader(server.api);
  await eventually(async () => expect(await first.reconciles()).toBe(2));
  const series = await first.series();
  first.controller.close();
  const { summary, specHash, ...rest } = server.state.experiment.status;
  const completionTime = new Date(Date.now() - HOUR * 1000).toISOString();
  server.change({ status: { ...rest, completionTime, ...(!lastRelease && { summary, specHash }) } });
  expect(rest.phase).toBe(phase);
  return { server, series, status: server.state.experiment.status };
}

async function newLeader(server) {
  const leader = await startLeader(server.api);
  await eventually(async () => expect(await leader.reconciles()).toBeGreaterThan(0));
  return leader;
}

const observed = (server, generation) =>
  eventually(() => expect(server.state.experiment.status.observedGeneration).toBe(generation));

function expectSameResult(server, before) {
  const { observedGeneration } = server.state.experiment.status;
  const conditions = before.conditions.map((condition) => ({ ...condition, observedGeneration }));
  expect(server.state.experiment.status).toMatchObject({ ...before, observedGeneration, conditions });
  expect(server.state.experiment.status.failuresForgiven).toBeUndefined();
}

describe('a new leader', () => {
  test.for(PHASES)('serves the same series for a %s experiment, and lists no Trials', async (phase) => {
    const { server, series } = await finished(phase);
    expect(series.join('\n')).toMatch(/gpu_seconds_total.* 18\n.*leaderboard_value/s);
    const [lists, writes] = [server.sent('GET', '/trials').length, server.sent('PUT', '/status').length];
    const leader = await newLeader(server);
    expect(await leader.series()).toEqual(series);
    expect(server.sent('GET', '/trials')).toHaveLength(lists);
    expect(server.sent('PUT', '/status')).toHaveLength(writes);
    expect(leader.controller.load.drivers).toBe(0);
  });

  test('reads the Trials only once for an experiment that the last release finished', async () => {
    const { server, series, status } = await finished('Succeeded', { lastRelease: true });
    const lists = server.sent('GET', '/trials').length;
    for (let leaders = 0; leaders < 2; leaders++) expect(await (await newLeader(server)).series()).toEqual(series);
    expect(server.sent('GET', '/trials')).toHaveLength(lists + 1);
    expectSameResult(server, status);
  });

  test('stores the budget that the brackets follow from, before it can be raised', async () => {
    const { server, status } = await finished('Succeeded', { lastRelease: true });
    server.state.experiment.spec = { ...spec, scheduler: { hyperband: {} }, budget: { trials: 3, iterations: 9 } };
    await newLeader(server);
    expect([status.initialIterations, server.state.experiment.status.initialIterations]).toEqual([undefined, 9]);
  });

  test("deletes a finished experiment's leftover pods, also those that appear later", async () => {
    const { server } = await finished('Succeeded');
    server.state.pods = [podIn(exited(0), exited(0))];
    const { controller } = await newLeader(server);
    expect(server.state.pods).toEqual([]);
    server.state.pods = [podIn(undefined, undefined)];
    controller.onPodChange(server.state.pods[0], false);
    await eventually(() => expect(server.state.pods).toEqual([]));
  });

  test.for([{}, { ttlSecondsAfterFinished: 0 }])('resumes it when the budget is raised with %j', async (more) => {
    const { server } = await finished('Succeeded');
    server.edit({ ...more, budget: { ...spec.budget, trials: 4 } }, await newLeader(server));
    await eventually(() => expect(server.sent('POST', '/trials')).toHaveLength(1));
    await observed(server, 2);
    expect(server.state.experiment.status).not.toHaveProperty('summary');
    expect(server.sent('DELETE', '/run')).toEqual([]);
  });

  test('restores the result when an invalid edit is undone', async () => {
    const { server, series, status } = await finished('Succeeded');
    const leader = await newLeader(server);
    server.edit({ budget: { ...spec.budget, trials: -1 }, ttlSecondsAfterFinished: 0 }, leader);
    await eventually(() => expect(server.state.experiment.status.reason).toBe('InvalidSpec'));
    await eventually(async () => expect(await leader.series()).toEqual(expect.arrayContaining(series)));
    server.edit({ budget: spec.budget, ttlSecondsAfterFinished: undefined }, leader);
    await observed(server, 3);
    expect(server.state.experiment.status).toMatchObject({ reason: status.reason, summary: status.summary });
  });
});

describe('ttlSecondsAfterFinished', () => {
  const cases = PHASES.flatMap((phase) =>
    [false, true].flatMap((lastRelease) => [true, false].map((leading) => ({ phase, lastRelease, leading }))),
  );

  test.for(cases)('alone does not restart an experiment, and counts from its completion: %j', async (options) => {
    const { server, status } = await finished(options.phase, options);
    let leader = options.leading ? await newLeader(server) : undefined;
    server.edit({ ttlSecondsAfterFinished: 2 * HOUR }, leader);
    leader ??= await newLeader(server);
    await observed(server, 2);
    expectSameResult(server, status);
    server.edit({ ttlSecondsAfterFinished: 3 * HOUR }, leader);
    await observed(server, 3);
    expectSameResult(server, status);
    server.edit({ ttlSecondsAfterFinished: HOUR / 2 }, leader);
    await eventually(() => expect(server.state.experiment).toBeUndefined());
  });

  test('of 0 deletes the experiment as soon as it finishes', async () => {
    const status = { ...running, search: { algorithm: 'random', seed: 1 } };
    const server = await serverWith({
      spec: { ...spec, ttlSecondsAfterFinished: 0 },
      status,
      trials: TRIALS.Succeeded(),
    });
    await startLeader(server.api);
    await eventually(() => expect(server.state.experiment).toBeUndefined());
    expect(server.sent('PUT', '/run/status').at(-1).body.status.phase).toBe('Succeeded');
  });

  test.for([2 * HOUR, 2 ** 31 - 1])('of %i is waited for by a new leader, and no longer', async (ttl) => {
    const { server, status } = await finished('Succeeded', { more: { ttlSecondsAfterFinished: ttl } });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
    onTestFinished(() => vi.useRealTimers());
    const leader = await newLeader(server);
    const expiry = Date.parse(status.completionTime) + ttl * 1000;
    // One minute passes for the timers. A timer that had overflowed would have fired at once.
    vi.advanceTimersByTime(60_000);
    await server.api.get('/pods');
    expect([await leader.reconciles(), server.sent('GET', '/run').length]).toEqual([1, 3]);

    vi.setSystemTime(expiry - 30_000 - 6 * HOUR * 1000);
    vi.advanceTimersByTime(6 * HOUR * 1000);
    await eventually(async () => expect(await leader.reconciles()).toBe(2));
    expect(server.state.experiment).toBeDefined();
    vi.advanceTimersByTime(30_000);
    await eventually(() => expect(server.state.experiment).toBeUndefined());
  });

  test.for([
    ['resumed', (server) => server.edit({ budget: { ...spec.budget, trials: 4 } })],
    ['created again', (server) => server.change({ status: undefined }, { uid: 'another' })],
  ])('does not delete an experiment that is %s at the last moment', async ([, interfere]) => {
    const { server } = await finished('Succeeded', { more: { ttlSecondsAfterFinished: 60 } });
    server.before = ({ method }) => method === 'DELETE' && interfere(server);
    await newLeader(server);
    await eventually(() => expect(server.sent('POST', '/trials')).not.toEqual([]));
    expect(server.sent('DELETE', '/run')).toHaveLength(1);
    expect(server.state.experiment).toBeDefined();
  });

  test.for([false, true])('applies to an experiment that failed as InvalidSpec (last release: %s)', async (old) => {
    const server = await serverWith({ spec: { ...spec, budget: { trials: -1 } } });
    (await newLeader(server)).controller.close();
    const { completionTime, specHash, ...status } = server.state.experiment.status;
    expect([status.phase, status.reason, Date.parse(completionTime) > 0]).toEqual(['Failed', 'InvalidSpec', true]);
    const time = new Date(Date.now() - HOUR * 1000).toISOString();
    const conditions = status.conditions.map((condition) => ({ ...condition, lastTransitionTime: time }));
    server.change({ status: { ...status, conditions, ...(!old && { completionTime: time, specHash }) } });

    server.edit({ ttlSecondsAfterFinished: 2 * HOUR });
    const leader = await newLeader(server);
    expect(server.state.experiment.status).toMatchObject({ observedGeneration: 2, completionTime: time });
    server.edit({ ttlSecondsAfterFinished: HOUR / 2 }, leader);
    await eventually(() => expect(server.state.experiment).toBeUndefined());
  });

  test('alone does not start an experiment whose template the API server has come to accept', async () => {
    const server = await serverWith({ spec });
    server.before = ({ query }) => query.dryRun && [422, { message: 'no' }];
    const leader = await newLeader(server);
    const { status } = server.state.experiment;
    expect(status).toMatchObject({ phase: 'Failed', reason: 'InvalidSpec' });
    server.before = undefined;
    server.edit({ ttlSecondsAfterFinished: HOUR }, leader);
    await observed(server, 2);
    expectSameResult(server, status);
    server.edit({ suspend: true }, leader);
    await eventually(() => expect(server.state.experiment.status.phase).toBe('Suspended'));
  });

  test('starts again when an invalid spec is replaced by another invalid one', async () => {
    const server = await serverWith({ spec: { ...spec, budget: { trials: -1 }, ttlSecondsAfterFinished: 2 * HOUR } });
    const leader = await newLeader(server);
    const completionTime = new Date(Date.now() - HOUR * 1000).toISOString();
    server.change({ status: { ...server.state.experiment.status, completionTime } });
    server.edit({ budget: { trials: -2 } }, leader);
    await observed(server, 2);
    expect(server.state.experiment.status.completionTime > completionTime).toBe(true);
  });
});
