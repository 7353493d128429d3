import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { RESCUE_FILE } from '../protocol/host.ts';
import { startHost } from './fixtures/host-process.ts';

/** A Ray class with these methods. A step reports `self.seen` unless it is overridden. */
const trainable = (methods) => `
import os, pathlib
from ray import tune
class Base(tune.Trainable):
    seen = None
    def step(self): return {"seen": self.seen}
    def cleanup(self): print("cleanup", self.trial_id, os.path.basename(os.getcwd()))
class T(Base):${methods}`;

test('runs on Python 3.8, in its log folder, with a config of its own and with floats kept', async () => {
  const host = await startHost(
    trainable(`
    def setup(self, config):
        import sys
        config["deep"]["x"] = 2
        self.seen = [sys.version_info[:2], repr(self.config), os.getcwd() == self.logdir, self.trial_name]`),
  );
  expect(host.loaded).toEqual({ type: 'loaded', kind: 'class', canSave: false, canReset: false, canExport: false });
  await host.start({ config: '{"deep":{"x":1.0},"n":1,"top":Infinity}' });
  expect((await host.metrics()).seen).toEqual([[3, 8], "{'deep': {'x': 1.0}, 'n': 1, 'top': inf}", true, 'a']);
});

test('counts from 0 inside a step and from 1 in a copy of its result', async () => {
  const host = await startHost(
    trainable(`
    same = {}
    def step(self):
        self.same.update(keys=sorted(self.same), inside=[self.iteration, self.training_iteration, self._iteration])
        return self.same`),
  );
  await host.start();
  expect(await host.metrics()).toMatchObject({ inside: [0, 0, 0], training_iteration: 1, done: false });
  expect(await host.metrics()).toMatchObject({ inside: [1, 1, 1], training_iteration: 2, keys: ['inside', 'keys'] });
});

test('a class that knows nothing of Ray gets its members, keeps its own, and still pickles', async () => {
  const host = await startHost(`
import os, pickle
class T:
    def setup(self, config): self.iteration = 50
    def step(self):
        self.stop()
        copy = pickle.loads(pickle.dumps(self))
        return {"seen": [copy.iteration, self.training_iteration, self.config, os.path.basename(self.logdir)]}`);
  await host.start({ config: '{"x":1}' });
  expect(await host.step()).toMatchObject({ done: true, metrics: { seen: [50, 0, { x: 1 }, 'logs-a'] } });
});

test('a plain class may take its config in its constructor', async () => {
  const host = await startHost(`
class T:
    def __init__(self, settings): self.x = settings["x"]
    def step(self): return {"x": self.x}`);
  await host.start({ config: '{"x":3}' });
  expect((await host.metrics()).x).toBe(3);
});

describe('checkpoints', () => {
  const saving = (returned, write = 'pathlib.Path(d, "w.0").write_text("w")') =>
    trainable(`
    def save_checkpoint(self, d):
        ${write}
        return ${returned}
    def load_checkpoint(self, saved): self.seen = [saved, self.iteration]`);

  test.each([
    ['None', (dir) => dir],
    ['d', (dir) => dir],
    ['pathlib.Path(d)', (dir) => dir],
    ['os.path.join(d, "w.0")', (dir) => join(dir, 'w.0')],
    ['os.path.join(d, "w")', (dir) => join(dir, 'w')],
    ['{"weights": [1, 2]}', () => ({ weights: [1, 2] })],
    ['{"folder": d}', (dir) => ({ folder: dir })],
    ['17', (dir) => dir],
  ])('a checkpoint that returned %s is loaded by another process', async (returned, expected) => {
    const [donor, child] = await Promise.all([startHost(saving(returned)), startHost(saving(returned))]);
    await donor.start();
    expect(await donor.save('c')).toEqual({ type: 'saved', empty: false });
    await child.start({ restore: donor.restore('c', 7) });
    const metrics = await child.metrics();
    expect(metrics).toMatchObject({ seen: [expected(join(donor.home, 'c')), 7], training_iteration: 8 });
    expect(metrics.time_total_s).toBeGreaterThanOrEqual(100);
  });

  test.each(['None', 'd', '{}', 'os.path.join(d, "w")'])('writing nothing and returning %s is empty', async (value) => {
    const host = await startHost(saving(value, 'os.mkdir(d + "/hollow")'));
    await host.start();
    expect(await host.save('c')).toEqual({ type: 'saved', empty: true });
  });

  test('a path outside the folder is refused', async () => {
    const host = await startHost(saving('self.logdir'));
    await host.start();
    expect(await host.save('c')).toMatchObject({ stage: 'result', message: expect.stringContaining('outside') });
  });

  test('any user can read and delete what was written', async () => {
    const host = await startHost(saving('None', 'os.umask(0o77); os.mkdir(d + "/s"); open(d + "/s/w", "w").close()'));
    await host.start();
    await host.save('c');
    expect(['c/s', 'c/s/w'].map((path) => statSync(join(host.home, path)).mode & 0o777)).toEqual([0o777, 0o644]);
  });

  test('a full volume is reported with its error code', async () => {
    const host = await startHost(saving('None', 'raise OSError(28, "No space left on device")'));
    await host.start();
    expect(await host.save('c')).toMatchObject({ type: 'failed', stage: 'call', code: 'ENOSPC' });
  });

  test.each([true, false])('a closed socket saves only an unsaved step (saved: %s)', async (saved) => {
    const host = await startHost(saving('None'));
    const rescueDir = join(host.home, 'rescue');
    await host.start({ rescueDir, restore: { dir: host.folder('old'), iteration: 4, totalSeconds: 0 } });
    const result = await host.step();
    if (saved) await host.save('c');
    host.socket.destroy();
    expect(await host.exited).toEqual({ code: 0, output: 'cleanup a logs-a\n' });
    expect(existsSync(join(rescueDir, 'w.0'))).toBe(!saved);
    if (!saved)
      expect(JSON.parse(readFileSync(join(rescueDir, RESCUE_FILE), 'utf8'))).toEqual({ iteration: 5, result });
  });
});

describe('a second trial in the process', () => {
  test('gets its own config, counters, folder and environment', async () => {
    const host = await startHost(
      trainable(`
    def reset_config(self, new): return new is self.config
    def step(self):
        return {"seen": [self.config, self.iteration, os.getcwd()] + [os.environ.get(n) for n in ("A", "B", "MINE")]}`),
      { env: { MINE: 'user' } },
    );
    await host.start({ env: { A: '1' }, defaults: { B: 'a', MINE: 'a' } });
    expect((await host.metrics()).seen).toEqual([{}, 0, host.folder('logs-a'), '1', 'a', 'user']);
    await host.call({ type: 'end' });
    await host.start({ trial: 'b', config: '{"x":2}', defaults: { B: 'b' } });
    expect((await host.metrics()).seen).toEqual([{ x: 2 }, 0, host.folder('logs-b'), null, 'b', 'user']);
  });

  test.each(['return False', 'raise KeyError("lr")'])('is declined on "%s", and the first cleans up', async (body) => {
    const host = await startHost(trainable(`\n    def reset_config(self, new): ${body}`));
    await host.start();
    expect(await host.start({ trial: 'b' })).toEqual({ type: 'declined' });
    expect((await host.exited).output.match(/cleanup.*/g)).toEqual(['cleanup a logs-a']);
  });
});

test("AfterLoad sets up with the donor's config, loads, and then resets", async () => {
  const host = await startHost(
    trainable(`
    def setup(self, config): self.seen = [config["lr"]]
    def load_checkpoint(self, saved): self.seen.append("load")
    def reset_config(self, new):
        self.seen.append(new["lr"])
        return True`),
  );
  host.folder('c');
  await host.start({ config: '{"lr":2}', donorConfig: '{"lr":1}', restore: host.restore('c', 3) });
  expect(await host.metrics()).toMatchObject({ seen: [1, 'load', 2], training_iteration: 4 });
});

test('stop() ends the trial, should_checkpoint asks for a save, and cleanup runs once, at the end', async () => {
  const host = await startHost(
    trainable(`
    def step(self):
        self.stop()
        print("stopped")
        return {"should_checkpoint": True}`),
  );
  await host.start();
  expect(await host.step()).toMatchObject({ done: true, wantsSave: true });
  expect(await host.exit()).toEqual({ code: 0, output: 'stopped\ncleanup a logs-a\n' });
});

test.each([
  'export_model(self, export_dir=None): open(export_dir + "/model", "w")',
  'export_model(self, export_formats, export_dir=None): open(export_dir + "/" + export_formats[0], "w")',
  '_export_model(self, export_formats, export_dir): open(export_dir + "/" + export_formats[0], "w")',
  'export_model(self, path, format="model"): open(path + "/" + format, "w")',
  'export_model(self): open("model", "w")',
])('exports through %s', async (method) => {
  const host = await startHost(trainable(`\n    def ${method}`));
  expect(host.loaded.canExport).toBe(true);
  await host.start();
  expect(await host.call({ type: 'export', dir: host.folder('out') })).toEqual({ type: 'ok' });
  expect(readdirSync(host.folder('out'))).toEqual(['model']);
});
