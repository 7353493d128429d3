import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pythonEnvironment } from '../../../../scripts/python-tools.ts';
import { parsing } from '../fixtures/parsing.ts';
import { folder } from '../fixtures/rig.ts';
import { locate } from './logged/file-set.ts';

// Each script runs once, while a parser for each way to read it follows its files.

const TIMEOUT = { timeout: 600_000 };

/** Returns what the script printed under each `@@ NAME` line. */
async function train(environment, script, dir, followers) {
  const argv = [join(import.meta.dirname, 'fixtures', script), dir];
  const child = spawn(pythonEnvironment(environment), argv, {
    cwd: dir,
    env: { ...process.env, PYTHONUNBUFFERED: '1' },
  });
  const printed = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      printed[stream] += text;
    });
  }
  const poll = setInterval(() => {
    for (const { parser } of followers) parser.poll();
  }, 20);
  const [code] = await once(child, 'close');
  clearInterval(poll);
  expect(code, printed.stderr).toBe(0);
  expect(followers.flatMap((follower) => follower.exit().warnings())).toEqual([]);
  return printed.stdout.split(/^@@ \w+\n/m).slice(1);
}

const reading = (objective, options) => parsing(objective, { options });

test("Lightning's bars and loggers, and torch's SummaryWriter", TIMEOUT, async () => {
  const dir = folder();
  const csv = reading('val_loss', { file: locate('rich/csv/version_*/metrics.csv', dir, (text) => text) });
  const events = reading('val_loss', { events: join(dir, 'rich') });
  const torch = reading('Loss/tensor', { events: join(dir, 'torch') });
  const [tqdm, rich] = await train('science', 'with_lightning.py', dir, [csv, events, torch]);

  const losses = [0.875, 0.75, 0.75, 0.515625];
  const epochs = losses.map((val_loss, epoch) => ({ epoch, step: 4 * epoch + 3, val_loss }));
  expect([csv.results(), events.results()]).toMatchObject([epochs, epochs]);
  expect(torch.values()).toEqual(losses);
  // Each sub-folder has a thread of its own, so its value may come with a later result.
  expect(torch.results()).toMatchObject(losses.map((loss, step) => ({ step, 'Loss/simple': loss })));
  const all = [...torch.results(), Object.fromEntries(torch.parser.iterations.unassigned)];
  expect(Object.assign({}, ...all)).toEqual({
    ...{ step: expect.any(Number), 'Loss/simple': 0.515625, 'Loss/tensor': 0.515625, 'Loss/double': 0.171875 },
    ...{ 'acc_train/acc': 1, 'acc_val/acc': 0.484375 },
  });
  expect(parsing('val_loss').print(tqdm).exit().curve()).toEqual(['0:0.875', '1:0.75', '2:0.75', '3:0.516']);
  const last = parsing('val_loss').print(rich).exit();
  expect([last.curve(), last.warnings()]).toMatchObject([['3:0.516'], [{ reason: 'MetricsLate' }]]);
});

test("Keras's output and loggers", TIMEOUT, async () => {
  const dir = folder();
  const csv = reading('val_loss', { file: { path: join(dir, '1/log.csv') } });
  const events = reading('validation/epoch_loss', { events: join(dir, '1/events') });
  const printed = await train('keras', 'with_keras.py', dir, [csv, events]);

  const history = (verbose) => JSON.parse(readFileSync(join(dir, `${verbose}/history.json`), 'utf8'));
  expect(csv.curve()).toEqual(history(1).val_loss.map((value, epoch) => `${epoch}:${value}`));
  expect(events.results().map((result) => [result.epoch, Math.fround(result['validation/epoch_loss'])])).toEqual(
    history(1).val_loss.map((value, epoch) => [epoch, value]),
  );
  for (const verbose of [1, 2]) {
    const { loss, val_loss } = history(verbose);
    expect(
      parsing('loss')
        .print(printed[verbose - 1])
        .exit()
        .results(),
    ).toEqual(
      loss.map((value, index) => ({
        epoch: index + 1,
        loss: expect.closeTo(value, 3),
        val_loss: expect.closeTo(val_loss[index], 3),
      })),
    );
  }
});
