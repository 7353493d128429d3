import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { readRun } from '../../operator/local/folder.ts';
import { run } from '../../scripts/process.ts';
import { isolatedRay, pythonEnvironment } from '../../scripts/python-tools.ts';
import { DRIVERS, PRINTED } from './fixtures/drivers/files.ts';
import { exec, printedBy, startExec } from './fixtures/drivers/run.ts';
import { temporaryFolder } from './harness.ts';

// `science` has cloudpickle and no Ray. `ray` has only Ray's copy of it.

test.each(Object.entries(PRINTED))('%s runs unchanged, where Ray is not installed', async (driver, printed) => {
  const { stdout, stderr } = await exec('science', [driver], temporaryFolder(DRIVERS));
  expect(stdout, stderr).toMatch(/^\{/);
  expect(JSON.parse(stdout)).toEqual(printed);
  expect(stderr).not.toContain('warning');
});

test('a driver gives the same results under real Ray Tune and under Tunelet', async () => {
  const [theirs, ours] = [temporaryFolder(DRIVERS), temporaryFolder(DRIVERS)];
  await run(isolatedRay(['compared_ray.py', 'summary.json']), { cwd: theirs });
  const { code, stderr } = await exec('ray', ['compared_ray.py', 'summary.json'], ours);
  expect(code, stderr).toBe(0);
  const summary = (folder) => JSON.parse(readFileSync(join(folder, 'summary.json'), 'utf8'));
  expect(summary(ours)).toEqual(summary(theirs));
  expect(summary(ours).trials).toHaveLength(8);
  expect(stderr).toMatch(/compared_ray\.py", line \d+, in train\n.*raise ValueError/);
});

test('an interrupted driver continues its experiment, and one that has ended starts a new one', async () => {
  const home = temporaryFolder(DRIVERS);
  const args = ['with_datasets.py', join(home, 'gate')];
  const dir = join(home, 'tunelet-runs/With_Datasets');
  const first = startExec('science', args, home);
  await vi.waitUntil(() => readRun(dir)?.trials[0]?.status?.iteration === 1, { timeout: 120_000 });
  first.child.kill('SIGINT');
  await vi.waitUntil(() => readRun(dir).trials[0].status.phase !== 'Running' || writeFileSync(args[1], ''), {
    timeout: 120_000,
  });
  expect((await first.exited).stderr).toContain('KeyboardInterrupt');

  const second = await exec('science', args, home);
  expect([second.code, second.stderr], second.stderr).toEqual([0, expect.stringContaining(`continuing ${dir}`)]);
  expect(JSON.parse(second.stdout)).toEqual(PRINTED['with_datasets.py']);
  await exec('science', args, home);
  expect(readdirSync(join(home, 'tunelet-runs'))).toEqual(['With_Datasets', 'With_Datasets-run2']);
});

const HEAD = `import json, os, threading, ray
from ray import tune
from ray.tune.schedulers import *
from ray.tune.search.optuna import OptunaSearch
def count(config):
    for step in range(1, 7):
        tune.report({"score": config.get("x", 0) * step, "epoch": step / 2})
def steps(analysis): return [trial.last_result["training_iteration"] for trial in analysis.trials]
def search(trainable=count, **options): return tune.run(trainable, metric="score", mode="max", max_concurrent_trials=1, reuse_actors=True, **options)
`;

test.each([
  [
    'whole ranges leave out their upper bound, unless they have a step',
    `space = {"a": tune.randint(1, 3), "b": tune.qrandint(1, 6, 3), "c": tune.lograndint(1, 3), "d": tune.quniform(0.2, 0.4, 0.2)}
configs = [trial.config for trial in search(config=space, num_samples=40, stop={"training_iteration": 1}).trials]
shown = [sorted({repr(config[name]) for config in configs}) for name in space]`,
    [
      ['1', '2'],
      ['3', '6'],
      ['1', '2'],
      ['0.2', '0.4'],
    ],
  ],
  [
    'each cell of a grid gets its own draws, and a point counts as a sample',
    `from ray.tune.search.basic_variant import BasicVariantGenerator
space = {"x": tune.uniform(0, 1), "g": tune.grid_search([{"k": tune.grid_search([1, 2])}, None])}
trials = search(config=space, num_samples=2, search_alg=BasicVariantGenerator([{"x": 5}])).trials
shown = [[t.config["g"] for t in trials], [t.config["x"] for t in trials[:3]], len({t.config["x"] for t in trials})]`,
    [[{ k: 1 }, { k: 2 }, null, { k: 1 }, { k: 2 }, null], [5, 5, 5], 4],
  ],
  [
    'a scheduler counts in its time_attr',
    `scheduler = ASHAScheduler("epoch", max_t=2.5, grace_period=1.5, reduction_factor=2)
shown = steps(search(config={"x": tune.grid_search([2, 1])}, scheduler=scheduler))`,
    [5, 3],
  ],
  [
    'the median rule stops a trial after its grace period',
    `scheduler = MedianStoppingRule("training_iteration", grace_period=2, min_samples_required=2)
shown = steps(search(config={"x": tune.grid_search([5, 6, 1])}, scheduler=scheduler))`,
    [6, 6, 2],
  ],
  [
    'a stop function sees the config, and ends its trial at that result',
    `stop = lambda trial_id, result: result["training_iteration"] >= result["config"]["x"]
shown = steps(search(config={"x": tune.grid_search([2, 3])}, stop=stop))`,
    [2, 3],
  ],
  [
    'a stopper ends the whole experiment',
    `class Enough(tune.Stopper):
    seen = False
    def __call__(self, trial_id, result):
        self.seen = True
        return False
    def stop_all(self): return self.seen
shown = len(search(config={"x": tune.uniform(0, 1)}, num_samples=-1, stop=Enough()).trials) < 10_000`,
    true,
  ],
  [
    'Tuner.restore runs failed trials again, with the fixed code',
    `def broken(config): return {"score": 1 / config["x"]}
first = tune.Tuner(broken, param_space={"x": tune.grid_search([0, 1])}, run_config=tune.RunConfig(name="again")).fit()
path = os.path.expanduser("~/ray_results/again")
second = tune.Tuner.restore(path, lambda config: {"score": 7}, resume_errored=True).fit()
shown = [first.num_errors, [r.metrics["score"] for r in second], tune.Tuner.can_restore(path), tune.Tuner.can_restore(path + "x")]`,
    [1, [7, 1], true, false],
  ],
])('%s', async (_, body, expected) => {
  expect(await printedBy('science', `${HEAD}${body}\nprint(json.dumps(shown))`)).toEqual(expected);
});

test('what cannot be carried over is refused by name, before any trial starts', async () => {
  const home = temporaryFolder();
  const cases = {
    'search(scheduler=PopulationBasedTraining(hyperparam_mutations={"x": [1]}, custom_explore_fn=print))':
      /custom_explore_fn/,
    'search(scheduler=type("Own", (ASHAScheduler,), {"on_trial_result": print})())': /Own defines on_trial_result/,
    'search(scheduler=tune.schedulers.ResourceChangingScheduler())': /scheduler ResourceChangingScheduler has no/,
    'search(search_alg=tune.search.Repeater(OptunaSearch(), 3))': /searcher Repeater has no/,
    'search(search_alg=OptunaSearch(), config={"x": tune.grid_search([1])})':
      /grid_search cannot be used with OptunaSearch/,
    'search(callbacks=[ray.air.integrations.wandb.WandbLoggerCallback()])': /callback WandbLoggerCallback/,
    'search(resources_per_trial=tune.PlacementGroupFactory([{"CPU": 1}] * 2))': /one bundle/,
    'search(storage_path="s3://bucket")': /storage_path s3:\/\/bucket/,
    'search(export_formats=["model"])': /export_formats/,
    'search("PPO")': /'PPO'.*RLlib/,
    '(lambda guard: search(lambda config: guard.locked()))(threading.Lock())':
      /the trainable cannot be sent to a trial, because of guard/,
    'search(config={"model": {"guard": threading.Lock()}})':
      /the config cannot be sent to a trial, because of tree > model > guard/,
    'search(config={"data": bytes(101 * 2**20)})': /the config takes over 100 MiB.*with_parameters/,
    'search(config={"x": tune.sample_from(lambda: 1)}, num_samples=2000)': /limit is 1024 trials/,
  };
  const body = `shown = []
for call in ${JSON.stringify(Object.keys(cases))}:
    try: eval(call)
    except tune.TuneError as error: shown.append(str(error))
    else: shown.append("no error")
print(json.dumps(shown))`;
  expect(await printedBy('science', HEAD + body, home)).toEqual(
    Object.values(cases).map((it) => expect.stringMatching(it)),
  );
  expect(existsSync(join(home, 'tunelet-runs'))).toBe(false);
});

test('a stopper that compares trials, a callback that changes a result, and an infinite objective each give a warning', async () => {
  const body = `class Budget(tune.Stopper):
    results = 0
    def __call__(self, trial_id, result):
        self.results += 1
        return self.results > 6
class Ending(tune.Callback):
    def on_trial_result(self, iteration, trials, trial, result, **info): result["done"] = True
search(num_samples=2, stop=Budget(), callbacks=[Ending()])
search(lambda config: {"score": float("inf")})`;
  const { stderr } = await exec('science', ['driver.py'], temporaryFolder({ 'driver.py': HEAD + body }));
  expect(stderr).toMatch(/warning: .* was ended at an objective of NaN or infinity/);
  expect(stderr).toMatch(/warning: a callback set done/);
  expect(stderr).toMatch(/warning: the stopper would have ended count-run1-1/);
});

test('without cloudpickle, the error says how to get it', async () => {
  const { code, stderr } = await exec('oldest', ['self_tuning.py'], temporaryFolder(DRIVERS));
  expect([code, stderr]).toEqual([
    1,
    expect.stringContaining(`${pythonEnvironment('oldest')} -m pip install cloudpickle`),
  ]);
});

test('a program gets blocking streams, so a slow reader loses none of its output', async () => {
  const source = 'import os\nprint([os.get_blocking(1), os.get_blocking(2)].count(True))';
  expect(await printedBy('oldest', source)).toBe(2);
});
