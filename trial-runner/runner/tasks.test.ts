import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { assignmentOf, rig, scratch, until } from './fixtures/rig.ts';

const node = (script, ...rest) => ({ kind: 'prepare', command: [process.execPath, '-e', script, ...rest] });

describe('tasks', () => {
  it('prepares the shared folder once, however often the order is repeated', async () => {
    const r = rig();
    const task = node("fs.appendFileSync(process.argv[1] + '/data', 'x')", '{{shared.dir}}');
    r.runner.handle({ type: 'task', id: 'a', task });
    for (const _ of [1, 2]) expect(await r.task(task, 'a')).toEqual({ type: 'taskDone', id: 'a' });
    expect(readFileSync(join(r.root, 'shared/data'), 'utf8')).toBe('x');
  });

  it('quotes a prepare that fails', async () => {
    const r = rig();
    expect((await r.task(node("console.error('no data'); process.exit(3)"))).error).toBe(
      'The process exited with code 3.\nno data',
    );
    expect(readFileSync(join(r.root, 'prepare.log'), 'utf8')).toBe('no data\n');
    expect((await r.task({ kind: 'prepare', command: ['no-such-tool'] })).error).toContain('no-such-tool');
  });

  it('does not answer a task that a drain interrupts, so that another worker gets it', async () => {
    const r = rig();
    const task = node("fs.mkdirSync(process.env.TUNELET_SHARED_DIR + '/begun'); setInterval(() => {}, 1000)");
    r.runner.handle({ type: 'task', id: 'a', task });
    await until(() => existsSync(join(r.root, 'shared/begun')));
    await r.runner.drain(100);
    expect(r.notices.map(({ type }) => type)).toEqual(['hello', 'draining']);
  });

  it('exports the model in place of an earlier one', async () => {
    const r = rig();
    await r.run();
    mkdirSync(join(r.root, 'model/stale'), { recursive: true });
    const restore = { checkpoint: r.checkpoint(0, 0, 4), iteration: 4, sinceAttempt: 0 };
    expect((await r.task({ kind: 'export', assignment: assignmentOf({ restore }) })).error).toBeUndefined();
    expect(readdirSync(join(r.root, 'model'))).toEqual(['model.txt']);
    expect(readFileSync(join(r.root, 'model/model.txt'), 'utf8')).toBe('4');
  });

  it('prunes only released checkpoints, and follows no link', async () => {
    const r = rig({ iterations: 5, checkpoints: { every: 1 } });
    await r.run();
    const outside = scratch();
    mkdirSync(join(outside, 'attempt-0/checkpoint-1'), { recursive: true });
    const attempt = join(r.root, 'trials/0/attempt-0');
    writeFileSync(join(attempt, 'checkpoint-notes'), '');
    symlinkSync(outside, join(attempt, 'checkpoint-0'));
    symlinkSync(outside, join(attempt, 'checkpoint-1/data'));
    symlinkSync(outside, join(r.root, 'trials/1'));
    const retention = { upTo: { attempt: 0, iteration: 4 }, keep: [{ attempt: 0, iteration: 2 }] };
    const retentions = [0, 1, 2].map((trial) => ({ trial, ...retention }));
    expect((await r.task({ kind: 'prune', retentions })).error).toBeUndefined();
    const left = ['checkpoint-0', 'checkpoint-2', 'checkpoint-5', 'checkpoint-notes', 'report.json', 'results.jsonl'];
    expect(readdirSync(attempt).sort()).toEqual(left);
    expect(existsSync(join(outside, 'attempt-0/checkpoint-1'))).toBe(true);
  });

  it('prunes in a local folder that is itself a link', async () => {
    const root = join(scratch(), 'link');
    symlinkSync(scratch(), root);
    const r = rig({ root, checkpoints: { every: 2 } });
    await r.run();
    await r.task({ kind: 'prune', retentions: [{ trial: 0, upTo: { attempt: 0, iteration: 2 }, keep: [] }] });
    expect(r.checkpoints(0, 0)).toEqual([4]);
  });

  it('keeps the checkpoint that a running attempt may still be reading', async () => {
    const r = rig({ checkpoints: { every: 1 } });
    await r.run();
    r.assign({
      trial: 1,
      parameters: { gate: 3 },
      restore: { checkpoint: r.checkpoint(0, 0, 2), iteration: 2, sinceAttempt: 0 },
    });
    await r.atGate();
    await r.task({ kind: 'prune', retentions: [{ trial: 0, upTo: { attempt: 0, iteration: 4 }, keep: [] }] });
    expect(r.checkpoints(0, 0)).toEqual([2]);
  });

  it("purges the experiment's folder, and nothing outside or behind a link", async () => {
    const volume = scratch();
    for (const name of ['team/mine/trials', 'other/theirs']) mkdirSync(join(volume, name), { recursive: true });
    symlinkSync(join(volume, 'other'), join(volume, 'team/mine/link'));
    const r = rig({}, { volume });
    for (const path of ['team/mine/link/theirs', 'team/../other', '']) {
      r.configure({ root: `${volume}/${path}` });
      expect((await r.task({ kind: 'purge' })).error).toMatch(/symbolic link|not an experiment's folder/);
    }
    r.configure({ root: join(volume, 'team/mine') });
    expect((await r.task({ kind: 'purge' })).error).toBeUndefined();
    expect(readdirSync(volume, { recursive: true }).sort()).toEqual(['other', 'other/theirs', 'team']);
  });
});
