import { expect, test } from 'vitest';
import { run } from '../../scripts/process.ts';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { DRIVERS } from './fixtures/drivers/files.ts';
import { exec, printedBy } from './fixtures/drivers/run.ts';
import { temporaryFolder } from './harness.ts';

test('a study ends with the same trials and plots under real Optuna and under Tunelet', async () => {
  const cwd = temporaryFolder(DRIVERS);
  const theirs = JSON.parse(await run([pythonEnvironment('optuna'), 'compared_optuna.py'], { cwd }));
  const { stdout, stderr } = await exec('optuna', ['compared_optuna.py'], cwd);
  expect(stderr).toContain('study-run1: Succeeded');
  expect(stderr).not.toContain('warning');
  expect(JSON.parse(stdout)).toEqual(theirs);
  expect(new Set(theirs.trials.map(([, state]) => state))).toEqual(new Set(['COMPLETE', 'PRUNED', 'FAIL']));
});

test('a stored study continues its search in a later program, and trial.number is as in the study', async () => {
  const home = temporaryFolder();
  const source = `import json, optuna
def objective(trial):
    trial.set_user_attr("number", trial.number)
    return trial.suggest_float("x", -1, 1) ** 2
study = optuna.create_study(storage="sqlite:///study.db", study_name="kept", load_if_exists=True)
study.optimize(objective, n_trials=3, n_jobs=2)
print(json.dumps([[t.number, t.user_attrs["number"], t.value == t.params["x"] ** 2, t.system_attrs["tunelet"]["experiment"]] for t in study.trials]))`;
  await printedBy('optuna', source, home);
  const expected = Array.from({ length: 6 }, (_, number) => [number, number, true, `${home}/tunelet-runs/kept`]);
  expect(await printedBy('optuna', source, home)).toEqual(expected);
});

test("an objective sees the program's folder and settings, and can pickle a model of the program's own class", async () => {
  const home = temporaryFolder({ 'settings.py': 'SCALE = 1\n', 'data.txt': '7' });
  const source = `import json, optuna, pathlib, pickle, settings
class Model: pass
def objective(trial):
    pathlib.Path(f"model-{trial.number}").write_bytes(pickle.dumps(Model()))
    return settings.SCALE * int(pathlib.Path("data.txt").read_text())
settings.SCALE = 3
study = optuna.create_study()
study.optimize(objective, n_trials=1)
print(json.dumps([study.best_value, type(pickle.loads(pathlib.Path("model-0").read_bytes())) is Model]))`;
  expect(await printedBy('optuna', source, home)).toEqual([21, true]);
});

test('a seeded program repeats its results, and a sampler that it changes is used', async () => {
  const source = `import json, numpy, optuna
numpy.random.seed(0)
objective = lambda trial: trial.suggest_int("y", 0, 1000) + numpy.random.rand()
study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=1))
study.optimize(objective, n_trials=2)
study.sampler = optuna.samplers.PartialFixedSampler({"y": 7}, study.sampler)
study.optimize(objective, n_trials=2)
print(json.dumps([trial.value for trial in study.trials]))`;
  const values = await printedBy('optuna', source);
  expect(values.slice(2).map(Math.floor)).toEqual([7, 7]);
  expect(new Set(values.map((value) => (value % 1).toFixed(9))).size).toBe(4);
  expect(await printedBy('optuna', source)).toEqual(values);
});

test('exceptions, study.stop, objects and refusals', async () => {
  const source = `import contextlib, io, json, math, optuna
def outcome(objective, study=None, **options):
    study, printed = study or optuna.create_study(), io.StringIO()
    try:
        with contextlib.redirect_stderr(printed): study.optimize(objective, **{"n_trials": 3, **options})
    except RuntimeError as error: return [str(error), [t.state.name for t in study.trials]]
    return [printed.getvalue(), [[t.value, *map(repr, t.params.values())] for t in study.trials]]
def keeps_best(trial):
    global best
    best = 1
    return 0
shared = optuna.create_study()
print(json.dumps([
    outcome(lambda trial: 1 / (trial.number - 1)),
    outcome(lambda trial: trial.number, n_trials=50, callbacks=[optuna.study.MaxTrialsCallback(2)]),
    outcome(lambda trial: trial.suggest_categorical("f", [math.cos])(0), n_trials=1),
    outcome(keeps_best, n_trials=1),
    outcome(lambda trial: ["no number", 5][trial.number], n_trials=2),
    outcome(lambda trial: len(shared.trials), shared),
    outcome(keeps_best, optuna.create_study(pruner=optuna.pruners.ThresholdPruner(1))),
]))`;
  const says = (pattern) => expect.stringMatching(pattern);
  expect(await printedBy('optuna', source)).toEqual([
    [says(/ZeroDivisionError/), ['COMPLETE', 'FAIL']],
    [expect.any(String), [[0], [1]]],
    [expect.any(String), [[1, '<built-in function cos>']]],
    [says(/warning: .* what the objective stores in best does not reach/), [[0]]],
    [expect.any(String), [[null], [5]]],
    [says(/uses the study, as shared/), []],
    [says(/the pruner ThresholdPruner has no equivalent/), []],
  ]);
});
