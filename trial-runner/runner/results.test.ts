import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { expectGone, rig } from './fixtures/rig.ts';

const reused = { target: 'Resetting', reuse: 'Process' };
const losses = (...values) => ({ results: values.map((loss) => ({ loss })) });

describe('results', () => {
  it('runs a trial to its budget, and stores what it reports', async () => {
    const r = rig();
    const report = await r.run({ parameters: { rate: 2, print: 'epoch' } });
    expect(report).toMatchObject({
      outcome: { kind: 'Completed', reason: 'IterationsReached' },
      iteration: 4,
      metrics: { loss: 92, sum: 8 },
      values: [92],
      peak: { attempt: 0, iteration: 4, value: 92 },
      curve: [98, 96, 94, 92].map((loss, index) => [index + 1, loss]),
      checkpoints: [{ attempt: 0, iteration: 4, value: 92 }],
      canSave: true,
      canExport: true,
    });
    expect(r.results(0, 0).map(({ iteration, metrics }) => [iteration, metrics.sum])).toEqual(
      [1, 2, 3, 4].map((n) => [n, 2 * n]),
    );
    expect(readFileSync(join(r.root, 'trials/0/attempt-0/output.log'), 'utf8')).toBe(
      'epoch 1\nepoch 2\nepoch 3\nepoch 4\n',
    );
    expect(r.calls('cleanup')).toHaveLength(1);
    expectGone(r.calls('setup')[0].pid);
  });

  it('flattens, and keeps in the file what it cannot rank', async () => {
    const r = rig({ iterations: 1 });
    const result = {
      loss: 1,
      val: { 'roc auc': 0.5, 損失: 2 },
      note: 'hi',
      none: null,
      list: [1],
      odd: 'NaN',
      constructor: 3,
    };
    const report = await r.run({ parameters: { results: [result] } });
    expect(report.metrics).toEqual({ loss: 1, 'val/roc auc': 0.5, 'val/損失': 2, constructor: 3 });
    expect(r.results(0, 0)[0].metrics).toEqual({
      ...report.metrics,
      note: 'hi',
      none: null,
      list: [1],
      odd: { $float: 'nan' },
    });
  });

  it('scores a curve that peaks and falls by its scope, and saves the peak', async () => {
    const objectives = [
      { metric: 'loss', mode: 'min', scope: 'best' },
      { metric: 'loss', mode: 'min', scope: 'last' },
    ];
    const r = rig({ objectives, checkpoints: { atPeak: true } });
    const report = await r.run({ parameters: losses(3, 1, 2, 5) });
    expect(report).toMatchObject({ values: [1, 5], peak: { iteration: 2, value: 1 } });
    expect(r.checkpoints(0, 0)).toEqual([1, 2, 4]);
  });

  it('ends a trial by any stop rule, or when it is done', async () => {
    const stop = [
      { metric: 'loss', atMost: 0 },
      { metric: 'last', atLeast: 1 },
      { metric: 'flat', plateau: { window: 3, tolerance: 0.1 } },
      { metric: 'training_iteration', atLeast: 6 },
    ];
    const r = rig({ ...reused, stop, iterations: undefined });
    const cases = [
      [[{ loss: 1 }, { loss: 0 }], 'StopRule'],
      [[{ loss: 1, last: false }, {}, { last: true }], 'StopRule'],
      [[5, 1, 1.05, undefined, 1].map((flat) => ({ loss: 1, flat })), 'StopRule'],
      [Array(6).fill({ loss: 1 }), 'StopRule'],
      [[{ loss: 1, done: false }, { done: 1 }], 'Done'],
    ];
    for (const [trial, [results, reason]] of cases.entries()) {
      const report = await r.run({ trial, parameters: { results } });
      expect(report).toMatchObject({ iteration: results.length, outcome: { kind: 'Completed', reason } });
    }
  });

  it('ends at a non-finite objective, and saves nothing', async () => {
    const r = rig({ checkpoints: { every: 2 } });
    const report = await r.run({ parameters: losses(1, 'NaN', 1, 1) });
    expect(report).toMatchObject({
      iteration: 2,
      values: [null],
      outcome: { kind: 'Diverged', message: 'loss is NaN at iteration 2' },
    });
    expect(r.checkpoints(0, 0)).toEqual([]);
  });

  it('allows results without the objective, and lists the reported metrics when none has it', async () => {
    const r = rig({ ...reused, iterations: 3 });
    const some = await r.run({ parameters: { results: [{ a: 1 }, { loss: 2 }, { a: 3 }] } });
    expect(some).toMatchObject({ values: [2], curve: [[2, 2]], outcome: { kind: 'Completed' } });
    const none = await r.run({ trial: 1, parameters: { results: [{ Loss: 1 }, { loss: '2' }, { acc: 1 }] } });
    expect(none.outcome).toEqual({
      kind: 'Broken',
      reason: 'ObjectiveMissing',
      message: 'The trainable never reported "loss". It reported: Loss, loss (not a number), acc.',
    });
  });

  it.each([2, 30])('warns once of a further objective that %i results never had', async (iterations) => {
    const objectives = ['loss', 'size', 'latency'].map((metric) => ({ metric, mode: 'min', scope: 'last' }));
    const r = rig({ ...reused, objectives, iterations });
    const results = [{ loss: 1, size: 2 }, ...Array(iterations).fill({ loss: 1, Latency: 3 })];
    expect((await r.run({ parameters: { results } })).outcome.kind).toBe('Completed');
    expect(r.warnings()).toMatchObject([{ reason: 'ObjectiveMissing', message: expect.stringContaining('"latency"') }]);
  });

  it('warns once of a metric that is named like a parameter and differs', async () => {
    const r = rig({ ...reused, iterations: 2 });
    const results = Array(2).fill({ loss: 1, lr: 0.5, momentum: Math.fround(0.9) });
    for (const trial of [0, 1]) await r.run({ trial, parameters: { lr: 0.1, momentum: 0.9, results } });
    expect(r.warnings()).toMatchObject([{ reason: 'ParameterMismatch', message: expect.stringContaining('lr = 0.5') }]);
  });

  it('keeps a report bounded under a flood of results and endless metric names', async () => {
    const r = rig({ iterations: 1000 });
    const report = await r.run({
      parameters: { names: 80 },
      pace: { every: 10, checkpoint: false, barrier: false },
      judged: 1000,
    });
    expect(Object.keys(report.metrics)).toHaveLength(64);
    expect(Object.keys(report.metrics)[0]).toBe('loss');
    expect(report.curve.length).toBeGreaterThan(31);
    expect([report.curve[0][0], report.curve.at(-1)[0], report.marks.at(-1).iteration]).toEqual([1, 1000, 1000]);
    expect(r.results(0, 0)).toHaveLength(1000);
    expect(r.notices.length).toBeLessThan(500);
  });

  it('refuses a result over the limit', async () => {
    const r = rig();
    const { outcome } = await r.run({ parameters: { names: 100_000 } });
    expect(outcome).toMatchObject({
      kind: 'Broken',
      reason: 'InvalidResult',
      message: expect.stringContaining('1 MiB'),
    });
  });

  it("merges a command's final metrics into its last iteration", async () => {
    const script = "console.log('loss=2\\nloss=1'); setTimeout(() => console.log('accuracy=0.9'), 300)";
    const r = rig({ trainable: { node: undefined, command: [process.execPath, '-e', script] } });
    expect(await r.run()).toMatchObject({
      iteration: 2,
      metrics: { loss: 1, accuracy: 0.9 },
      outcome: { reason: 'Returned' },
    });
  });
});

describe('failures', () => {
  it.each([
    [{}, { throwAt: 2 }, 'Crashed', 'TrainableError', /the loss exploded[\s\S]*scripted\.mjs/],
    [{}, { exitAt: 1 }, 'Crashed', 'ProcessExited', /exited with code 7/],
    [{ target: 'Absent' }, {}, 'Broken', 'LoadError', /Absent/],
    [{ trainable: { interpreter: ['no-such-node'] } }, {}, 'Broken', 'InterpreterMissing', /no-such-node/],
    [{ trainable: { reconfigure: 'AfterLoad' } }, {}, 'Broken', 'CannotReconfigure', /resetConfig/],
    [{ root: '/dev/null/experiment' }, {}, 'Crashed', 'VolumeError', /ENOTDIR/],
  ])('%j %j is %s, %s', async (settings, parameters, kind, reason, message) => {
    expect((await rig(settings).run({ parameters })).outcome).toEqual({
      kind,
      reason,
      message: expect.stringMatching(message),
    });
  });

  it.runIf(process.platform === 'linux')('names a full volume, and leaves no partial checkpoint on it', async () => {
    const r = rig();
    expect((await r.run({ parameters: { full: true } })).outcome).toMatchObject({
      kind: 'Crashed',
      reason: 'VolumeFull',
    });
    expect(r.checkpoints(0, 0)).toEqual([]);
  });

  it('names the memory limit', async () => {
    const spawn = () => ({ kill() {}, exited: Promise.resolve({ signal: 'SIGKILL', outOfMemory: true }) });
    const { outcome } = await rig({}, { spawn, memoryLimit: '2Gi' }).run();
    expect(outcome).toMatchObject({ kind: 'Crashed', reason: 'OutOfMemory', message: expect.stringContaining('2Gi') });
  });
});

it('warns of a stop rule whose metric is never reported', async () => {
  const stop = ['lose', 'sum', 'time_total_s'].map((metric) => ({ metric, atLeast: 1e9 }));
  const r = rig({ stop, iterations: 25 });
  await r.run();
  expect(r.warnings()).toMatchObject([{ reason: 'StopMetricMissing', message: expect.stringContaining('"lose"') }]);
});
