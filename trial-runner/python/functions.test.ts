import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MANIFEST_FILE } from '../protocol/layout.ts';
import { startHost } from './fixtures/host-process.ts';

const fn = (body, signature = 'config') => `
import os, pathlib, sys, tempfile
import ray
from ray import tune
from ray.air import session
def T(${signature}):
    ${body}`;

test.each([
  'tune.report({"x": 1})',
  'tune.report(metrics={"x": 1})',
  'tune.report(x=1)',
  'tune.is_session_enabled() and tune.report(x=1)',
  'ray.train.report({"x": 1})',
  'session.report({"x": 1})',
  'yield {"x": 1}',
  'tune.report({"x": 1}); sys.exit(0)',
])('%s is one result', async (body) => {
  const host = await startHost(fn(body));
  expect(host.loaded.kind).toBe('function');
  await host.start();
  expect(await host.metrics()).toMatchObject({ x: 1, training_iteration: 1 });
  expect(await host.save('c')).toEqual({ type: 'saved', empty: true });
  expect(await host.step()).toEqual({ type: 'finished' });
});

test.each([
  ['{"x": config["x"]}', { x: 5 }],
  ['0.5', { _metric: 0.5 }],
])('returning %s is the last result', async (value, metrics) => {
  const host = await startHost(fn(`return ${value}`));
  await host.start({ config: '{"x":5}' });
  expect(await host.step()).toMatchObject({ type: 'result', done: true, metrics });
});

const STYLES = {
  folders: fn(`found = tune.get_checkpoint()
    n = int(pathlib.Path(found.to_directory("copy"), "sub/n").read_text()) if found else 0
    while True:
        n += 1
        with tempfile.TemporaryDirectory() as d:
            os.mkdir(d + "/sub")
            pathlib.Path(d, "sub/n").write_text(str(n))
            tune.report({"n": n}, checkpoint=tune.Checkpoint.from_directory(d))`),
  dicts: fn(`n = session.get_checkpoint().to_dict()["n"] if session.get_checkpoint() else 0
    while True:
        n += 1
        session.report({"n": n}, checkpoint=ray.air.Checkpoint.from_dict({"n": n}))`),
  checkpoint_dir: fn(
    `n = int(pathlib.Path(checkpoint_dir, "n").read_text()) if checkpoint_dir else 0
    while True:
        n += 1
        with tune.checkpoint_dir(step=n) as d: pathlib.Path(d, "n").write_text(str(n))
        tune.report(n=n)`,
    'config, checkpoint_dir=None',
  ),
};

test.each(Object.entries(STYLES))('resumes from %s, and then starts from scratch', async (_style, source) => {
  const host = await startHost(source);
  await host.start();
  await host.step();
  expect(await host.step()).toMatchObject({ wantsSave: true, metrics: { n: 2 } });
  expect(await host.save('c')).toEqual({ type: 'saved', empty: false });
  await host.step();
  expect(await host.call({ type: 'end' })).toEqual({ type: 'ok' });
  await host.start({ trial: 'b', restore: host.restore('c', 2) });
  expect(await host.metrics()).toMatchObject({ n: 3, training_iteration: 3 });
  await host.call({ type: 'end' });
  await host.start({ trial: 'c' });
  expect(await host.metrics()).toMatchObject({ n: 1, training_iteration: 1 });
});

test('offering the loaded checkpoint again does not copy its manifest', async () => {
  const host = await startHost(fn('tune.report({}, checkpoint=tune.get_checkpoint())'));
  for (const name of ['w', MANIFEST_FILE]) writeFileSync(join(host.folder('old'), name), '1');
  await host.start({ restore: host.restore('old', 1) });
  await host.step();
  await host.save('new');
  expect(readdirSync(host.folder('new'))).toEqual(['w']);
});

test('ending a trial unwinds the function through its handlers', async () => {
  const host = await startHost(
    fn(`try:
        while True:
            try: tune.report({"trial": tune.get_context().get_trial_id(), "dir": session.get_trial_dir()})
            except Exception: print("swallowed")
    finally: print("released")`),
  );
  await host.start();
  expect(await host.metrics()).toMatchObject({ trial: 'a', dir: host.folder('logs-a') });
  expect(await host.exit()).toEqual({ code: 0, output: 'released\n' });
});

test('a save that fails is answered, even if the function catches everything', async () => {
  const host = await startHost(
    fn(`try: tune.report({}, checkpoint=tune.Checkpoint.from_directory("gone"))
    except BaseException: pass
    return {"x": 1}`),
  );
  await host.start();
  await host.step();
  expect(await host.save('c')).toMatchObject({ type: 'failed', code: 'ENOENT' });
});

test('another thread may report', async () => {
  const host = await startHost(
    fn(`import threading
    thread = threading.Thread(target=lambda: [tune.report({"x": x}) for x in range(9)])
    thread.start(); thread.join()`),
  );
  await host.start();
  expect([(await host.metrics()).x, (await host.metrics()).x]).toEqual([0, 1]);
  expect(await host.call({ type: 'end' })).toEqual({ type: 'ok' });
});
