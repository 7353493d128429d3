import { describe, expect, test } from 'vitest';
import { startHost } from './fixtures/host-process.ts';

const stepping = (value, head = '') => `${head}\nclass T:\n    def step(self): return ${value}`;

async function firstStep(source, options) {
  const host = await startHost(source, options);
  expect(host.loaded, JSON.stringify(host.loaded)).toMatchObject({ type: 'loaded' });
  await host.start();
  return host.step();
}

describe('loading', () => {
  test.each([
    ['pkg.train:T', 'from . import value'],
    ['pkg/train.py:T', 'from . import value'],
    ['src/train.py:T', 'from sibling import value'],
    ['src/json.py:T', 'from top import value'],
  ])('finds %s, and the launch folder stays importable', async (target, head) => {
    const source = stepping('{"x": value + __import__("late").value}', head);
    const modules = ['pkg/__init__.py', 'src/sibling.py', 'top.py', 'late.py'].map((name) => [name, 'value = 1']);
    const files = {
      ...Object.fromEntries(modules),
      'pkg/train.py': source,
      'src/train.py': source,
      'src/json.py': source,
    };
    expect(await firstStep(files, { target })).toMatchObject({ metrics: { x: 2 } });
  });

  test("a module that parses its arguments does not see the host's", async () => {
    const head = 'import argparse; argparse.ArgumentParser().parse_args()';
    expect(await firstStep(stepping('{"x": 1}', head))).toMatchObject({ metrics: { x: 1 } });
  });

  test.each([
    ['train.py:T', 'import absent', "ModuleNotFoundError: No module named 'absent'", /train.py", line 1/],
    ['absent:T', '', "ModuleNotFoundError: No module named 'absent'", /Traceback/],
    ['absent.py:T', '', 'there is no file absent.py in /', /Traceback/],
    ['train.py:T', 'def broken(:', 'SyntaxError: invalid syntax (train.py, line 1)', /def broken\(:\n\s+\^/],
    ['train.py:Tee', stepping('1'), 'train.py has no Tee; it defines T', /Traceback/],
    ['train.py:T', 'class T: pass', 'the class T has no step method', /Traceback/],
    ['train.py:T', 'T = 3', 'train.py:T is of type int', /Traceback/],
    ['train.py:T', 'raise SystemExit(2)', 'SystemExit: 2', /train.py", line 1/],
    ['train.py', '', 'must be module:name or file.py:name', /Traceback/],
  ])('%s with %j fails to load', async (target, source, message, traceback) => {
    const host = await startHost(source, { target });
    expect(host.loaded).toMatchObject({ type: 'failed', stage: 'load', message: expect.stringContaining(message) });
    expect(host.loaded.traceback).toMatch(traceback);
    expect((await host.exited).code).toBe(1);
  });

  test('a fresh host imports nothing slow', async () => {
    const slow = '["typing", "inspect", "pickle", "traceback", "threading", "shutil", "tempfile"]';
    const source = stepping(`{"slow": [m for m in ${slow} if m in sys.modules]}`, 'import sys\nfrom ray import tune');
    expect((await firstStep(source)).metrics.slow).toEqual([]);
  });
});

describe('results', () => {
  test.each([
    ['None', 'result', 'step() gave None, but must give a dict'],
    ['[1]', 'result', 'step() gave a value of type list'],
    ['{"x": "a" * 2**20}', 'result', 'over the limit of 1 MiB'],
    ['(lambda d: d.update(d=d) or d)({})', 'result', 'contains itself'],
    ['1 / 0', 'call', 'ZeroDivisionError: division by zero'],
    ['__import__("absent")', 'load', 'ModuleNotFoundError'],
  ])('a step that returns %s fails', async (value, stage, message) => {
    const reply = await firstStep(stepping(value));
    expect(reply).toMatchObject({ type: 'failed', stage, message: expect.stringContaining(message) });
    if (stage !== 'result') expect(reply.traceback).toMatch(/^Traceback.*\n.*train.py", line 3, in step/);
  });

  test('values that JSON cannot represent still arrive', async () => {
    const value = String.raw`{"n": {"a": float("nan"), "b": [-1e999]}, (1, 2): {3}, "损失": Decimal("0.5"), "s": "\udc80\n"}`;
    expect((await firstStep(stepping(value, 'from decimal import Decimal'))).metrics).toMatchObject({
      n: { a: { $float: 'nan' }, b: [{ $float: '-inf' }] },
      '(1, 2)': [3],
      损失: 0.5,
      s: '\udc80\n',
    });
  });

  test('numpy and torch values arrive, read through DataLoader workers', async () => {
    const source = `
import numpy as np, torch
class T:
    def step(self):
        total = sum(torch.utils.data.DataLoader(range(5), num_workers=2))[0]
        return {"total": total, "f": np.float32(0.5), "i": np.int64(3), "flag": np.bool_(True), "list": np.arange(2),
                "grad": torch.ones(1, requires_grad=True).sum(), "nan": np.float64("nan"), "inf": torch.tensor(1e99)}`;
    expect((await firstStep(source, { environment: 'science' })).metrics).toMatchObject({
      ...{ total: 10, f: 0.5, i: 3, flag: true, list: [0, 1], grad: 1 },
      ...{ nan: { $float: 'nan' }, inf: { $float: 'inf' } },
    });
  });
});

describe('signals and children', () => {
  test('the host outlives SIGTERM and SIGINT, and its children do not', async () => {
    const host = await startHost(`
import multiprocessing, subprocess, time
class T:
    def step(self):
        fork = multiprocessing.Process(target=time.sleep, args=(999,))
        fork.start(); fork.terminate(); fork.join()
        program = subprocess.Popen(["sleep", "999"])
        program.terminate()
        return {"codes": [fork.exitcode, program.wait()]}`);
    await host.start();
    host.child.kill('SIGTERM');
    host.child.kill('SIGINT');
    expect((await host.metrics()).codes).toEqual([-15, -15]);
  });

  test('a fork that continues past the method neither answers nor cleans up', async () => {
    const host = await startHost(`
import os
class T:
    def step(self):
        child = os.fork()
        if child: os.waitpid(child, 0)
        return {"parent": bool(child)}
    def cleanup(self): print("cleanup")`);
    await host.start();
    expect(await host.metrics()).toMatchObject({ parent: true, training_iteration: 1 });
    expect(await host.metrics()).toMatchObject({ parent: true, training_iteration: 2 });
    expect((await host.exit()).output).toBe('cleanup\n');
  });

  test("a fork does not hide the host's death", async () => {
    const source = `
import os, sys
def T(config):
    if os.fork() == 0: sys.stdin.read()
    os._exit(3)`;
    expect(await firstStep(source)).toEqual({ type: 'closed' });
  });

  test("spawned children import the trainable's module, Ray imports and all", async () => {
    const source = `
import multiprocessing
from ray import tune
def double(x): return 2 * x
def T(config):
    with multiprocessing.get_context("spawn").Pool(1) as pool: return {"x": pool.apply(double, (4,))}`;
    expect(await firstStep(source)).toMatchObject({ metrics: { x: 8 } });
  });
});

describe("Ray's other names", () => {
  const DRIVER = `
import copy, typing
import ray, ray.tune.schedulers
from ray import tune
from ray.tune.error import TuneError
from ray.tune.experiment.trial import Trial
from ray.tune.result import DONE, TRAINING_ITERATION
from ray.tune.schedulers import ASHAScheduler, PopulationBasedTraining
assert not hasattr(ray, "__file__"), "this is the real Ray, which must not start here"
ray.init(num_cpus=2)
SPACE = {"lr": tune.loguniform(1e-4, 1), "n": tune.grid_search([1, 2])}
TUNER = tune.Tuner(None, tune_config=tune.TuneConfig(scheduler=ASHAScheduler(max_t=3)))
class Mine(PopulationBasedTraining):
    def on_result(self, trial: typing.Optional[Trial], ref: ray.ObjectRef[int]) -> tune.ResultGrid: return Trial.RUNNING
@ray.remote(num_gpus=1)
def task(): pass
`;

  test.each(['oldest', 'ray'])(
    'can be imported, subclassed and described in the %s environment',
    async (environment) => {
      const source = `${DRIVER}
DATA = [1]
def train(config, data):
    try: return {"same": ray.get(copy.deepcopy(data)) is DATA, "names": [DONE, TRAINING_ITERATION]}
    except TuneError: pass
T = tune.with_resources(tune.with_parameters(train, data=ray.put(DATA)), {"cpu": 1})`;
      const { metrics } = await firstStep(source, { environment });
      expect(metrics).toMatchObject({ same: true, names: ['done', 'training_iteration'] });
    },
  );

  test.each([
    ['TUNER.fit()', 'ray.tune.Tuner.fit'],
    ['tune.run(T)', 'ray.tune.run'],
    ['task.remote()', 'ray.remote.remote'],
    ['tune.Tuner.restore("x")', 'ray.tune.Tuner.restore'],
    ['tune.integration.ray_train.TuneReportCallback()', 'ray.tune.integration.ray_train.TuneReportCallback'],
  ])('%s is refused with its name, and not retried', async (use, name) => {
    const message = expect.stringContaining(`${name} is not available under Tunelet`);
    expect(await firstStep(stepping(use, DRIVER))).toMatchObject({ stage: 'load', message });
  });

  test('with Ray installed, a checkpoint may contain a lambda', async () => {
    const source = `${stepping('{"x": self.f()}')}
    def save_checkpoint(self, d): return {"f": lambda: 6}
    def load_checkpoint(self, saved): self.f = saved["f"]`;
    const [donor, child] = await Promise.all([1, 2].map(() => startHost(source, { environment: 'ray' })));
    await donor.start();
    expect(await donor.save('c')).toEqual({ type: 'saved', empty: false });
    await child.start({ restore: donor.restore('c', 1) });
    expect((await child.metrics()).x).toBe(6);
  });
});
