import { expect, test, vi } from 'vitest';
import { quiet, scripted } from '../fixtures/loopback.ts';
import { owner, specWith } from '../fixtures/pods.ts';
import { EventRecorder } from './events.ts';
import { Metrics } from './metrics.ts';
import { Scoreboard } from './scoreboard.ts';

function boardOf(mode) {
  const container = { resources: { limits: { 'nvidia.com/gpu': 1 } } };
  const spec = specWith({ container, objectives: [{ metric: 'val "loss"', mode }], workers: { trialsPerPod: 2 } });
  const board = new Scoreboard({ metadata: owner, spec });
  const record = (number, status) => board.record({ number, parameters: { lr: 0.123456, act: 'a\nb' } }, status);
  return { board, record };
}

test("an experiment's series are escaped, count each second once, and are removed with it", async () => {
  const { board, record } = boardOf('max');
  record(0, { phase: 'Running', value: 1, seconds: 4, stepSeconds: 3 });
  record(0, { phase: 'Running', value: 2, seconds: 10, stepSeconds: 9 });
  const conditions = [{ type: 'Stalled', status: 'True', reason: 'Queued' }];
  board.status = { phase: 'Running', trials: { running: 1 }, best: { value: 2 }, conditions };
  const metrics = new Metrics({ waiting: 0 });
  metrics.show(owner, board);
  const series = async () =>
    (await metrics.registry.metrics())
      .split('\n')
      .filter((line) => line.startsWith('tunelet_experiment_'))
      .map((line) => line.replace(/^tunelet_experiment_|namespace="team",experiment="run",?/g, ''));
  await series();
  expect(await series()).toEqual(
    expect.arrayContaining([
      'phase{phase="Running"} 1',
      'trials{phase="Running"} 1',
      'stalled{reason="Queued"} 1',
      'best_value{metric="val \\"loss\\"",mode="max"} 2',
      'step_seconds_total{} 9',
      'gpu_seconds_total{} 5',
      'leaderboard_value{trial="run-0",parameters="lr=0.1235, act=a\\nb"} 2',
    ]),
  );
  metrics.hide(owner);
  expect(await series()).toEqual([]);
});

test('a repeated Event is dropped, and a flood of one reason does not suppress another', async () => {
  const { api, requests } = await scripted(() => [201, {}]);
  const create = vi.spyOn(api, 'create');
  const events = new EventRecorder(api, quiet, 'operator-0');
  for (const message of ['a', 'a']) events.record(owner, 'Warning', { reason: 'Same', message });
  for (let index = 0; index < 100; index++) events.record(owner, 'Normal', { reason: 'Exploit', message: `${index}` });
  events.record(owner, 'Normal', { reason: 'Ended', message: 'x'.repeat(5000) });
  await Promise.all(create.mock.results.map(({ value }) => value));
  const sent = Object.groupBy(requests, ({ body }) => body.reason);
  expect([sent.Same.length, sent.Exploit.length, sent.Ended[0].body.message.length]).toEqual([1, 20, 1024]);
});
