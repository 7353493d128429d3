import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DOCUMENTED_SCRIPT } from '../fixtures/documented-script.ts';
import { eventually, FAMILY, familyIn, isRunning, rig } from '../fixtures/rig.ts';

async function shell(script, settings = {}) {
  const run = rig(
    { trainable: { command: ['sh', 'run.sh', '{{by}}', '{{trial.dir}}'] }, ...settings },
    { 'run.sh': script },
  );
  expect(await run.start({ config: '{"by":3}' })).toEqual({ type: 'ok' });
  return run;
}

test('a script gets its arguments and config, and a result that it prints just before it exits is kept', async () => {
  const run = await shell('cat "$TUNELET_CONFIG"; echo; printf "loss=$1 bad=nan"');
  expect(await run.drain()).toMatchObject({
    results: [{ by: 3, loss: 3, bad: { $float: 'nan' } }],
    last: { type: 'finished' },
  });
  expect(readdirSync(join(run.dir, 'run'))).toEqual([]);
});

test('output is read live, and what follows the last iteration comes with the end', async () => {
  const run = await shell('echo loss=1 >&2; until [ -e go ]; do sleep 0.01; done; echo test_acc=0.9');
  expect((await run.step()).metrics).toEqual({ loss: 1 });
  run.subfolder('go');
  expect(await run.step()).toEqual({ type: 'finished', metrics: { test_acc: 0.9 } });
});

test('a script that never prints its objective still shows what it did print', async () => {
  const run = await shell('echo acc=1; echo val_loss=2');
  expect(await run.step()).toEqual({
    type: 'finished',
    metrics: { acc: 1, val_loss: 2 },
    hint: expect.stringContaining('val_loss=2'),
  });
});

test('a crash comes after the results before it, with the output', async () => {
  const run = await shell('echo loss=1; echo loss=2; echo no such layer >&2; exit 3');
  expect(await run.drain()).toEqual({
    results: [{ loss: 1 }, { loss: 2 }],
    last: { type: 'exited', exit: { code: 3 }, output: expect.stringContaining('no such layer') },
  });
});

test('a missing program is reported with its errno', async () => {
  const run = rig({ trainable: { command: ['no-such-program'] } });
  await run.start();
  expect(await run.step()).toMatchObject({ type: 'exited', exit: { error: 'ENOENT' } });
});

test("metrics.file is read live from the trial's folder", async () => {
  const run = await shell('echo loss=4 > "$2/first.log"; sleep 600', { metrics: { file: '{{trial.name}}.log' } });
  expect((await run.step()).metrics).toEqual({ loss: 4 });
});

test('a flood makes the script wait, and loses nothing', async () => {
  const run = await shell(`awk 'BEGIN { for (i = 1; i <= 20000; i++) printf "loss=%d %200s\\n", i, "" }'; touch done`);
  await eventually(() => run.output().length).toBeGreaterThan(256 * 210);
  // A second script prints the same flood meanwhile, which shows that the first has had enough time.
  const other = await shell(readFileSync(join(run.dir, 'run.sh'), 'utf8'));
  await other.drain();
  expect(existsSync(join(run.dir, 'done'))).toBe(false);
  const { results } = await run.drain();
  expect(results.map(({ loss }) => loss)).toEqual(Array.from({ length: 20_000 }, (_, index) => index + 1));
});

test('a pattern that takes too long fails the trial, and is named', async () => {
  const metrics = { patterns: ['(?<name>x)(?<value>1)', '(?<name>(a+)+)=(?<value>1)'] };
  const run = await shell(`echo ${'a'.repeat(64)}; sleep 600`, { metrics });
  expect(await run.step()).toMatchObject({ stage: 'result', message: expect.stringContaining('metrics.patterns[1]') });
});

test('a stop reaches a child in its own session, and kills those that ignore it', async () => {
  const run = rig({ trainable: { command: [process.execPath, '-e', FAMILY] } });
  await run.start();
  const family = await familyIn(run.output);
  expect(await run.host.call({ type: 'end' })).toEqual({ type: 'ok' });
  expect(run.output()).toContain('child got SIGTERM');
  expect(family.filter(isRunning)).toEqual([]);
});

const SCORE = { objectives: [{ metric: 'score' }] };

test('the documented script waits, saves only when asked, and resumes from a checkpoint', async () => {
  const run = await shell(DOCUMENTED_SCRIPT, SCORE);
  await run.step();
  expect(await run.step()).toMatchObject({ metrics: { score: 6 }, wantsSave: true });
  expect(await run.save('a')).toEqual({ type: 'saved', empty: false });
  expect(await run.save('b')).toEqual({ type: 'saved', empty: false });
  expect((await run.step()).metrics).toEqual({ score: 9 });
  await run.start({ name: 'child', config: '{"by":100}', restore: run.restore('b', 2) });
  expect((await run.step()).metrics).toEqual({ score: 106 });
});

test('a script that dies in mid-save has saved nothing, even with exit code 0', async () => {
  const run = await shell(DOCUMENTED_SCRIPT.replace('> "$dir/score"', '> "$dir/score"; exit 0'), SCORE);
  await run.step();
  expect((await run.save('a')).type).toBe('exited');
});

test('a script that does not wait offers no checkpoint', async () => {
  const run = await shell('echo loss=1; sleep 600');
  expect((await run.step()).wantsSave).toBe(false);
  expect(await run.save('a')).toEqual({ type: 'saved', empty: true });
});
