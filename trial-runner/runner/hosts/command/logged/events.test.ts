import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { EventWriter } from '../../../../tensorboard/event-writer.ts';
import { RecordBuffer } from '../../../../tensorboard/records.ts';
import { parsing } from '../../fixtures/parsing.ts';
import { folder } from '../../fixtures/rig.ts';

function log(dir, events, suffix = 'script') {
  const writer = new EventWriter(dir, suffix);
  for (const [tag, value, step] of events) writer.scalar(tag, value, step);
  writer.close();
}

function record(step) {
  const records = new RecordBuffer();
  records.scalars([['loss', step]], step);
  return records.take();
}

function following(objective = 'loss', dir = folder(), settings = {}) {
  const path = join(dir, 'events.out.tfevents.1.host');
  return Object.assign(parsing(objective, { ...settings, options: { events: dir } }), { dir, path });
}

test("the scalars of a step are one result, and Tunelet's own files and earlier attempts give none", () => {
  const dir = folder();
  log(dir, [['loss', 9, 1]]);
  const run = following('loss', dir);
  log(dir, [['loss', 8, 1]], 'attempt-000001');
  const epochs = [0, 1].flatMap((epoch) => [
    ['loss', 0.9, 4 * epoch + 3],
    ['epoch', epoch, 4 * epoch + 3],
  ]);
  log(join(dir, 'lightning_logs/version_1'), [['hp_metric', -1, 0], ...epochs]);
  expect(run.exit().results()).toEqual([
    { loss: 0.9, epoch: 0, step: 3 },
    { loss: 0.9, epoch: 1, step: 7 },
  ]);
});

test('one tag in two folders is two series', () => {
  const dir = folder();
  const [named, unnamed] = [following('fold_b/loss', dir), following('loss', dir)];
  log(join(dir, 'fold_a'), [
    ['loss', 1, 0],
    ['loss', 2, 1],
  ]);
  log(join(dir, 'fold_b'), [
    ['loss', 3, 0],
    ['loss', 4, 1],
  ]);
  expect([named.exit().values(), named.warnings()]).toEqual([[3, 4], []]);
  expect([unnamed.exit().values(), unnamed.warnings()]).toEqual([
    [1, 2],
    [{ reason: 'MetricAmbiguous', message: expect.stringContaining('fold_b/loss') }],
  ]);
});

test('a file may grow a byte at a time', () => {
  const run = following();
  for (const byte of Buffer.concat([1, 2].map(record))) {
    appendFileSync(run.path, Buffer.of(byte));
    run.read();
  }
  expect([run.exit().values(), run.warnings()]).toEqual([[1, 2], []]);
});

test('a record that is cut or changed at any byte gives a warning, and the others are read', () => {
  const middle = record(2);
  for (let at = 1; at < middle.length; at++) {
    const changed = Buffer.from(middle);
    changed[at] ^= 0x10;
    for (const [damaged, after] of [
      [changed, [3]],
      [middle.subarray(0, at), [3]],
      [middle.subarray(0, at), []],
    ]) {
      const run = following();
      writeFileSync(run.path, Buffer.concat([record(1), damaged, ...after.map(record)]));
      const values = run.exit().values();
      // The first byte of the next record may happen to be the one that is missing.
      if (values.includes(2)) expect(at).toBe(middle.length - 1);
      else expect([values, run.warnings()]).toMatchObject([[1, ...after], [{ reason: 'MetricFileDamaged' }]]);
    }
  }
});

test('a huge image is skipped', () => {
  const run = following();
  const writer = new EventWriter(run.dir);
  writer.image('samples', Buffer.alloc(5 * 2 ** 20), 1, 1, 0);
  writer.scalar('loss', 1, 1);
  writer.close();
  expect(readFileSync(join(run.dir, readdirSync(run.dir)[0])).length).toBeGreaterThan(5 * 2 ** 20);
  expect([run.exit().values(), run.warnings()]).toEqual([[1], []]);
});

test('results that reach the file late, or after their ready, give a warning', () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const [buffered, waiting] = [following('loss', folder(), { iterations: 3 }), following()];
  const records = [1, 2, 3].map((step) => {
    const bytes = record(step);
    vi.advanceTimersByTime(20_000);
    return bytes;
  });
  waiting.print('tunelet:ready 1\n');
  for (const run of [buffered, waiting]) {
    writeFileSync(run.path, Buffer.concat(records));
    expect(run.exit().warnings()).toEqual([{ reason: 'MetricsLate', message: expect.stringContaining('flush()') }]);
  }
});
