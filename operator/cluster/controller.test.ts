import { expect, onTestFinished, test, vi } from 'vitest';
import { Engine } from '../engine/engine.ts';
import { eventually, startLeader } from './fixtures/controller.ts';
import { scripted } from './fixtures/loopback.ts';
import { specWith } from './fixtures/pods.ts';

/** A controller over suspended experiments, which need no pod. */
async function controlling(statuses) {
  const experiments = {};
  for (const [name, status] of Object.entries(statuses)) {
    const metadata = { name, namespace: 'team', uid: `uid-${name}`, generation: 1, resourceVersion: '1' };
    experiments[name] = { metadata, spec: specWith({ suspend: true, budget: { trials: 1 } }), status };
  }
  const written = [];
  const { api } = await scripted(({ method, path, body }) => {
    const name = /experiments\/(\w+)/.exec(path)?.[1];
    if (!name) return [200, { items: path.endsWith('experiments') ? Object.values(experiments) : [], metadata: {} }];
    if (method === 'PUT') {
      experiments[name].status = body.status;
      written.push([name, body.status.reason ?? body.status.phase]);
    }
    return experiments[name] ? [200, experiments[name]] : [404, {}];
  });
  return { ...(await startLeader(api)), experiments, written };
}

test('an engine that keeps throwing stalls only its own experiment, until it stops', async () => {
  const { decide } = Engine.prototype;
  const faulty = vi.spyOn(Engine.prototype, 'decide').mockImplementation(function (now) {
    const commands = decide.call(this, now);
    if (commands.some(({ status }) => status?.search.seed === 13)) throw new Error('planted');
    return commands;
  });
  onTestFinished(() => faulty.mockRestore());
  const started = {
    format: 1,
    phase: 'Running',
    conditions: [],
    created: 0,
    search: { algorithm: 'random', seed: 13 },
  };
  const { written, experiments } = await controlling({ broken: started, healthy: undefined });
  await eventually(() => expect(written).toContainEqual(['broken', 'OperatorError']));
  expect(experiments.broken.status.message).toContain('planted');
  await eventually(() => expect(experiments.healthy.status.phase).toBe('Suspended'));
  faulty.mockRestore();
  await eventually(() => expect(written.at(-1)).toEqual(['broken', 'Suspended']));
});

test("a later release's status is left as it is", async () => {
  const { written, events, controller } = await controlling({ future: { format: 99, phase: 'Succeeded', created: 1 } });
  await eventually(() => expect(events.record.mock.calls.map(([, , { reason }]) => reason)).toEqual(['NewerFormat']));
  expect([written, controller.load.drivers]).toEqual([[], 0]);
});

test('an experiment that was deleted during a gap in the watch loses its driver and its series', async () => {
  const { controller, experiments, written, metrics } = await controlling({ run: undefined });
  await eventually(() => expect(written).toEqual([['run', 'Suspended']]));
  expect(await metrics.registry.metrics()).toContain('experiment="run"');
  delete experiments.run;
  await controller.relist(undefined);
  await eventually(() => expect(controller.load.drivers).toBe(0));
  expect(await metrics.registry.metrics()).not.toContain('experiment="run"');
});
