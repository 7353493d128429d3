import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { MANIFEST_FILE } from '../protocol/layout.ts';
import { rig, scratch } from './fixtures/rig.ts';

const reused = { target: 'Resetting', reuse: 'Process' };
const barrier = { every: 2, checkpoint: true, barrier: true };
const iterationsOf = (results) => results.map(({ iteration }) => iteration);

describe('a later attempt', () => {
  it('ends like a trial that was never interrupted', async () => {
    const stop = [{ metric: 'loss', plateau: { window: 5, tolerance: 0 } }];
    const r = rig({ ...reused, stop, iterations: 200, checkpoints: { every: 49 } });
    const results = Array.from({ length: 200 }, (_, index) => ({ loss: Math.min(Math.abs(index - 30), 65) }));
    const uninterrupted = await r.run({ trial: 1, parameters: { results } });
    await r.run({ parameters: { results, throwAt: 100 } });
    const resumed = await r.run({ attempt: 1, parameters: { results } });
    expect(iterationsOf(r.results(0, 1))).toEqual([99, 100]);
    for (const key of ['iteration', 'metrics', 'values', 'peak', 'curve', 'outcome'])
      expect(resumed[key]).toEqual(uninterrupted[key]);
  });

  it('resumes a function from the checkpoint that it offered', async () => {
    const r = rig({ target: 'reporting', reuse: 'Process', iterations: 3 });
    await r.run({ parameters: { steps: 5 } });
    r.configure({ iterations: undefined });
    const report = await r.run({ attempt: 1, parameters: { steps: 5 } });
    expect(report).toMatchObject({ iteration: 5, values: [0.2], outcome: { reason: 'Returned' } });
    expect(iterationsOf(r.results(0, 1))).toEqual([3, 4, 5]);
  });

  it('skips an interrupted save, without a warning', async () => {
    const r = rig({ checkpoints: { every: 1 } });
    r.assign({ parameters: { gate: 'save 3' } });
    await r.atGate();
    process.kill(r.calls('gate')[0].pid, 'SIGKILL');
    await r.ended();
    mkdirSync(r.checkpoint(0, 0, 3));
    expect((await r.run({ attempt: 1 })).metrics.sum).toBe(4);
    expect(r.calls('load')[0].dir).toBe(r.checkpoint(0, 0, 2));
    expect(r.warnings()).toEqual([]);
  });

  it('skips damaged checkpoints of each kind, and warns', async () => {
    const r = rig({ ...reused, iterations: 9, checkpoints: { every: 1 } });
    await r.run({ parameters: { throwAt: 6 } });
    rmSync(join(r.checkpoint(0, 0, 5), MANIFEST_FILE));
    writeFileSync(join(r.checkpoint(0, 0, 4), 'weights'), '');
    rmSync(join(r.checkpoint(0, 0, 3), 'weights'));
    writeFileSync(join(r.checkpoint(0, 0, 2), MANIFEST_FILE), '{"format": 1, "exp');
    const report = await r.run({ attempt: 1, expect: { attempt: 0, iteration: 5 } });
    expect(report.checkpoints[0]).toEqual({ attempt: 0, iteration: 1, value: 99 });
    expect(report.metrics.sum).toBe(9);
    const message = expect.stringMatching(
      /-5: it has no.*-4: weights has 0 bytes, not 1.*-3: weights is gone.*-2: its manifest/,
    );
    expect(r.warnings()).toMatchObject([{ reason: 'CheckpointDamaged', message }]);
  });

  it('reports the decision point at its checkpoint, and waits there unless it is already decided', async () => {
    const r = rig(reused);
    r.assign({ pace: barrier });
    await r.marked(2);
    r.halt('pause');
    r.assign({ attempt: 1, pace: barrier });
    expect((await r.marked(2, 0, 1)).marks).toEqual([{ attempt: 0, iteration: 2, value: 98 }]);
    r.halt('pause', 0, 1);
    expect((await r.ended(0, 1)).iteration).toBe(2);
    expect((await r.run({ attempt: 2, pace: barrier, judged: 2 })).iteration).toBe(4);
  });

  it('repeats an earlier completion, unless the budget was raised', async () => {
    const r = rig({ checkpoints: { atEnd: false, every: 3 } });
    const first = await r.run();
    expect(await r.run({ attempt: 1 })).toMatchObject({
      attempt: 1,
      iteration: 4,
      values: first.values,
      outcome: first.outcome,
    });
    expect(r.calls('setup')).toHaveLength(1);
    r.configure({ iterations: 5 });
    await r.run({ attempt: 2 });
    expect(iterationsOf(r.results(0, 2))).toEqual([4, 5]);
  });

  it('completes at once from a checkpoint at which a stop rule was met', async () => {
    const r = rig({ stop: [{ metric: 'sum', atLeast: 2 }] });
    await r.run();
    rmSync(join(r.root, 'trials/0/attempt-0/report.json'));
    expect(await r.run({ attempt: 1 })).toMatchObject({
      iteration: 2,
      canExport: true,
      outcome: { reason: 'StopRule' },
    });
    expect(r.calls('setup')).toHaveLength(1);
  });

  it('resumes from a rescue only when all the results before it are stored', async () => {
    const r = rig({ ...reused, checkpoints: { every: 2 }, iterations: 5 });
    for (const [trial, result, first] of [
      [0, { type: 'result', metrics: { loss: 96 }, seconds: 0 }, 4],
      [1, undefined, 3],
    ]) {
      await r.run({ trial, parameters: { exitAt: 4 } });
      const dir = join(r.root, `trials/${trial}/attempt-0/rescue`);
      mkdirSync(dir);
      writeFileSync(join(dir, 'weights'), '4');
      writeFileSync(join(dir, '.tunelet-rescue.json'), JSON.stringify({ iteration: 4, result }));
      const report = await r.run({ trial, attempt: 1 });
      expect(report.curve).toEqual([99, 98, 97, 96, 95].map((loss, index) => [index + 1, loss]));
      expect(r.results(trial, 1)[0].iteration).toBe(first);
      expect(r.checkpoints(trial, 1)).toEqual([4, 5]);
    }
  });
});

describe('an attempt that was started elsewhere', () => {
  it('ends with its stored final report, or else as a disruption', async () => {
    const first = rig();
    const report = await first.run();
    mkdirSync(join(first.root, 'trials/1/attempt-0'), { recursive: true });
    const second = rig({ root: first.root });
    expect(await second.run()).toEqual(report);
    expect(await second.run({ trial: 1 })).toMatchObject({ blank: true, outcome: { kind: 'Disrupted' } });
    expect(first.calls('setup')).toHaveLength(1);
  });
});

describe('a trial that starts from a donor', () => {
  it("has its donor's weights, iteration and curve, and its own parameters", async () => {
    const r = rig({ ...reused, checkpoints: { every: 2 } });
    await r.run({ parameters: { rate: 10 } });
    await r.run({ trial: 1, parameters: { rate: 1 } });
    const restore = { checkpoint: r.checkpoint(0, 0, 2), iteration: 2, sinceAttempt: 1 };
    const report = await r.run({
      trial: 1,
      attempt: 1,
      parameters: { rate: 3 },
      restore,
      expect: { attempt: 0, iteration: 4 },
    });
    expect(report.curve.map(([, loss]) => loss)).toEqual([90, 80, 77, 74]);
    expect(report.checkpoints).toEqual([{ attempt: 1, iteration: 4, value: 74 }]);
    expect((await r.task({ kind: 'schedule', checkpoint: r.checkpoint(1, 1, 4) })).schedule).toEqual([
      { iteration: 0, parameters: { rate: 10 } },
      { iteration: 2, parameters: { rate: 3 } },
    ]);
  });

  it("under AfterLoad loads with its donor's config", async () => {
    const r = rig({ target: 'Resetting', trainable: { reconfigure: 'AfterLoad' }, checkpoints: { every: 2 } });
    await r.run({ parameters: { rate: 10 } });
    const restore = { checkpoint: r.checkpoint(0, 0, 2), iteration: 2, sinceAttempt: 0 };
    expect((await r.run({ trial: 1, parameters: { rate: 3 }, restore })).metrics.sum).toBe(26);
    expect(r.calls('load')).toMatchObject([{ rate: 10 }]);
    expect((await r.run({ trial: 2, parameters: { decline: true }, restore })).outcome.reason).toBe(
      'CannotReconfigure',
    );
  });

  it('under AfterLoad reuses a process, where a trial with nothing to load gets a fresh one', async () => {
    const trainable = { reconfigure: 'AfterLoad' };
    const r = rig({ target: 'Keeping', reuse: 'Process', trainable, checkpoints: { every: 2 } });
    await r.run({ parameters: { rate: 10 } });
    expect((await r.run({ trial: 1, parameters: { rate: 1 } })).metrics.sum).toBe(4);
    expect(r.calls('cleanup')).toMatchObject([{ pid: r.calls('setup')[0].pid }]);
    const restore = { checkpoint: r.checkpoint(0, 0, 2), iteration: 2, sinceAttempt: 0 };
    expect((await r.run({ trial: 2, parameters: { rate: 3 }, restore })).metrics.sum).toBe(26);
    expect(r.calls('setup')).toHaveLength(2);
  });

  it('takes only the weights of checkpoints.from', async () => {
    const r = rig(reused);
    await r.run();
    r.configure({ checkpoints: { from: r.checkpoint(0, 0, 4) }, reuse: 'Never' });
    const report = await r.run({ trial: 1 });
    expect(report).toMatchObject({ iteration: 4, metrics: { sum: 8 } });
    expect(report.curve[0]).toEqual([1, 95]);
  });

  it('never starts from scratch when its checkpoint cannot be loaded', async () => {
    const volume = scratch();
    const r = rig({ root: join(volume, 'experiment'), slots: 4 }, { volume });
    await r.run();
    const outside = join(scratch(), 'stolen');
    renameSync(r.checkpoint(0, 0, 4), outside);
    symlinkSync(join(outside, '..'), join(volume, 'link'));
    const from = (checkpoint) => ({ restore: { checkpoint, iteration: 4, sinceAttempt: 0 } });
    const reports = await Promise.all([
      r.run({ trial: 1, ...from(r.checkpoint(0, 0, 4)) }),
      r.run({ trial: 2, attempt: 1, expect: { attempt: 0, iteration: 2 } }),
      r.run({ trial: 3, ...from(join(volume, 'link/stolen')) }),
      r.run({ trial: 4, ...from(`${volume}/../..${outside}`) }),
    ]);
    expect(reports.map(({ outcome }) => outcome.reason)).toEqual(Array(4).fill('CheckpointMissing'));
    expect(reports[0].outcome.message).toContain('the volume is not shared');
    expect(reports[2].outcome.message).toContain('symbolic link');
    expect(r.calls('setup')).toHaveLength(1);
  });
});
