import { mkdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { attemptDir } from '../protocol/layout.ts';
import { expectGone, rig, until } from './fixtures/rig.ts';

const barrier = { every: 2, checkpoint: true, barrier: true };
const brief = { every: 2, checkpoint: false, barrier: false };

describe('decision points', () => {
  it('commits, reports and waits at a barrier, also while the operator is disconnected', async () => {
    const r = rig({ iterations: 6 }, { decisionSeconds: 0 });
    r.assign({ pace: barrier });
    expect((await r.marked(2)).checkpoints).toEqual([{ attempt: 0, iteration: 2, value: 98 }]);
    r.runner.connect(undefined);
    r.proceed(2);
    await until(() => r.runner.reports()[0].marks.length === 2);
    r.connect();
    r.halt('pause');
    expect(await r.ended()).toMatchObject({ iteration: 4, outcome: { kind: 'Paused', reason: 'Asked' } });
  });

  it('continues without a decision once the operator is disconnected', async () => {
    const r = rig({}, { decisionSeconds: 1000 });
    r.assign({ pace: brief });
    await r.marked(2);
    expect(r.results(0, 0)).toHaveLength(2);
    r.runner.connect(undefined);
    await until(() => r.runner.reports()[0].outcome);
    r.connect();
    expect((await r.ended()).marks.map(({ iteration }) => iteration)).toEqual([2, 4]);
    r.runner.handle({ type: 'ack', trial: 0, attempt: 0 });
    expect(r.runner.reports()).toEqual([]);
  });

  it('ends an attempt that is cut off once the volume shows a later one, and saves nothing more', async () => {
    const r = rig({ iterations: 6 });
    r.assign({ pace: barrier });
    await r.marked(2);
    r.runner.connect(undefined);
    mkdirSync(attemptDir(r.root, 0, 2));
    expect(await until(() => r.runner.reports()[0].outcome)).toMatchObject({
      kind: 'Disrupted',
      reason: 'StartedElsewhere',
    });
    expect(r.checkpoints(0, 0)).toEqual([2]);
  });

  it('continues when a decision is late', async () => {
    expect(await rig({}, { decisionSeconds: 0.05 }).run({ pace: brief })).toMatchObject({ iteration: 4 });
  });

  it('follows a changed budget', async () => {
    const r = rig({ iterations: 3 });
    r.assign({ pace: barrier });
    await r.marked(2);
    r.configure({ iterations: 10 });
    r.proceed(2);
    await r.marked(4);
    r.configure({ iterations: 3 });
    expect(await r.ended()).toMatchObject({ iteration: 4, outcome: { reason: 'IterationsReached' } });
  });

  it.each([
    [{ target: 'Unsaving' }, 'the trainable has no saveCheckpoint'],
    [{ target: 'Hollow' }, 'its saveCheckpoint saved nothing'],
    [{ durable: false }, 'the experiment has no storage'],
  ])('fails and says why when %j cannot give a checkpoint', async (settings, cause) => {
    const { outcome } = await rig(settings).run({ pace: barrier });
    expect(outcome).toMatchObject({
      kind: 'Broken',
      reason: 'CannotCheckpoint',
      message: expect.stringContaining(cause),
    });
  });

  it('asks a trainable that saves nothing only once', async () => {
    const r = rig({ target: 'Hollow', checkpoints: { every: 1 } });
    expect(await r.run()).toMatchObject({ canSave: false, checkpoints: [], outcome: { kind: 'Completed' } });
    expect(r.calls('save')).toHaveLength(1);
    expect(r.checkpoints(0, 0)).toEqual([]);
  });
});

describe('reports', () => {
  it('are not changed by reading them, and a new connection gets a newer one', async () => {
    const r = rig();
    r.assign({ pace: barrier });
    await r.marked(2);
    const sent = () => r.reports(0, 0).at(-1).sequence;
    const before = sent();
    const read = [r.runner.reports()[0], r.runner.running()[0].report, r.runner.reports()[0]];
    expect(read.map(({ sequence }) => sequence)).toEqual([before, before, before]);
    r.connect();
    expect(sent()).toBe(before + 1);
  });
});

describe('halts', () => {
  it.each([
    ['pause', false, 'Paused', [2]],
    ['stop', true, 'Stopped', [2]],
    ['stop', false, 'Stopped', []],
  ])('%s with atEnd %s lets the step end', async (mode, atEnd, kind, checkpoints) => {
    const r = rig({ checkpoints: { atEnd } });
    r.assign({ parameters: { gate: 2 } });
    await r.atGate();
    r.halt(mode);
    r.openGate();
    expect(await r.ended()).toMatchObject({ iteration: 2, outcome: { kind } });
    expect(r.checkpoints(0, 0)).toEqual(checkpoints);
  });

  it.each([
    ['drop', 2, 1],
    ['stop', 2, 1],
    ['pause', 'setup', 0],
  ])('%s kills what hangs at %s', async (mode, gate, iteration) => {
    const r = rig({}, { graceSeconds: 0.05 });
    r.assign({ parameters: { gate } });
    await r.atGate();
    r.halt(mode);
    expect(await r.ended()).toMatchObject({ iteration, checkpoints: [], outcome: { reason: 'Asked' } });
    expectGone(r.calls('gate')[0].pid);
  });

  it("puts a halt's message in the outcome, also for an attempt that it never saw", async () => {
    const r = rig();
    r.assign({ pace: barrier });
    await r.marked(2);
    const why = { reason: 'Outperformed', message: 'Rank 7 of 9 at iteration 2; the top 3 continue.' };
    for (const trial of [0, 1]) {
      r.runner.handle({ type: 'halt', trial, attempt: 0, mode: 'stop', ...why });
      expect((await r.ended(trial)).outcome).toEqual({ kind: 'Stopped', ...why });
    }
  });

  it('ends a trial whose time is up, counting earlier attempts, even in a step that hangs', async () => {
    const r = rig({ trialSeconds: 5000 }, { graceSeconds: 0.05 });
    r.assign({ parameters: { gate: 2 }, spentSeconds: 1000 });
    await r.atGate();
    r.configure({ trialSeconds: 1000 });
    expect(await r.ended()).toMatchObject({ iteration: 1, outcome: { kind: 'Completed', reason: 'TrialDuration' } });
  });

  it('answers a halt for an attempt that it never saw, or that waits for a slot', async () => {
    const r = rig({}, { started: new Promise(() => {}) });
    r.assign();
    r.assign({ trial: 1 });
    for (const trial of [2, 1, 0]) {
      r.halt('stop', trial);
      expect(await r.ended(trial)).toMatchObject({ outcome: { kind: 'Stopped' } });
    }
    r.assign({ trial: 2 });
    expect(r.runner.busy).toBe(false);
    expect(r.calls('import')).toEqual([]);
  });

  it('drains: saves at the step boundary, and takes no more work', async () => {
    const r = rig({ checkpoints: { atEnd: false } });
    r.assign({ parameters: { gate: 2 } });
    r.assign({ trial: 1 });
    await r.atGate();
    const drained = r.runner.drain(100);
    r.assign({ trial: 2 });
    r.openGate();
    await drained;
    expect(r.runner.reports().map(({ outcome }) => outcome.kind)).toEqual(Array(3).fill('Disrupted'));
    expect(r.checkpoints(0, 0)).toEqual([2]);
    const order = r.notices.filter(({ type, report }) => type === 'draining' || report?.outcome);
    expect(order[0].type).toBe('draining');
  });
});

describe('reuse', () => {
  it('under Process keeps the process, and nothing of the previous trial', async () => {
    const r = rig({ target: 'Resetting', reuse: 'Process', iterations: 1 });
    for (const trial of [0, 1]) await r.run({ trial, parameters: { results: [{ loss: 1, [`only${trial}`]: 1 }] } });
    expect(r.calls('import')).toHaveLength(1);
    expect(r.calls('reset')).toMatchObject([
      {
        seed: 101,
        cwd: `${r.root}/trials/1/logs`,
        env: { TUNELET_TRIAL_ID: 'demo-1', TUNELET_SEED: '101', WANDB_RUN_ID: 'uid-1', WANDB_RUN_GROUP: 'demo' },
      },
    ]);
    expect((await r.ended(1)).metrics).toEqual({ loss: 1, only1: 1 });
    await r.runner.close();
    expect(r.calls('cleanup')).toHaveLength(1);
  });

  it('starts a new process when a class declines, or its process has died while idle', async () => {
    const r = rig({ target: 'Resetting', reuse: 'Process', iterations: 1 });
    await r.run();
    expect((await r.run({ trial: 1, parameters: { decline: true } })).outcome.kind).toBe('Completed');
    process.kill(r.calls('setup')[1].pid, 'SIGKILL');
    expect((await r.run({ trial: 2 })).outcome.kind).toBe('Completed');
    expect(new Set(r.calls('setup').map(({ pid }) => pid)).size).toBe(3);
  });

  it('under Pod loads the next process while a trial runs, and frees the slot before it reports', async () => {
    const r = rig({ target: 'Resetting', reuse: 'Pod' });
    r.assign({ parameters: { gate: 1 } });
    const [first, spare] = await until(() => r.calls('import').length === 2 && r.calls('import'));
    r.openGate();
    await r.ended();
    expectGone(first.pid);
    await r.run({ trial: 1 });
    expect(r.calls('setup')[1].pid).toBe(spare.pid);
    await r.runner.close();
    for (const { pid } of r.calls('import')) expectGone(pid);
  });

  it('shares the threads among slots, and loses only one to a crash', async () => {
    const r = rig({ target: 'Resetting', reuse: 'Process', slots: 2 }, { cpus: 7, gpus: 1 });
    r.assign({ parameters: { gate: 2 } });
    expect((await r.run({ trial: 1, parameters: { exitAt: 1 } })).outcome.kind).toBe('Crashed');
    r.openGate();
    expect((await r.ended()).outcome.kind).toBe('Completed');
    expect(r.calls('setup')[0].env.OMP_NUM_THREADS).toBe(process.env.OMP_NUM_THREADS ?? '3');
    expect(r.calls('setup')[0].env).toMatchObject({ TUNELET_CPUS: '3.5', TUNELET_GPUS: '0.5' });
  });
});
