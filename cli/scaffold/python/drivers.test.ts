import { expect, it } from 'vitest';
import { drafted } from '../fixtures/drafted.ts';

const ray = (call, parameters = 'config') =>
  `from ray import tune\ndef fit(${parameters}):\n    tune.report({"mean_loss": 1})\nif __name__ == "__main__":\n    ${call}`;

it("takes a Ray driver's space, objective and number of trials, with Ray's meanings", async () => {
  const space = `{"a": tune.uniform(10, 100), "net": {"b": tune.randint(1, 5), "c": tune.qrandint(3, 20, 5)},
    "d": tune.grid_search([1.0, 2.0]), "e": tune.quniform(0.15, 1, 0.1), "fixed": 2 * 4}`;
  const { spec, stderr } = await drafted(
    ray(
      `tune.Tuner(tune.with_resources(fit, {"cpu": 1}), tune_config=tune.TuneConfig(metric="mean_loss", mode="max", num_samples=20), param_space=${space}).fit()`,
    ),
  );
  expect(spec).toMatchObject({
    trainable: { python: './a.py:fit' },
    objectives: [{ metric: 'mean_loss', mode: 'max' }],
    config: { fixed: 8 },
    budget: { trials: 40 },
  });
  expect(spec.parameters).toEqual([
    { name: 'a', float: { min: 10, max: 100 } },
    { name: 'net/b', int: { min: 1, max: 4 } },
    { name: 'net/c', int: { min: 5, max: 20, step: 5 } },
    { name: 'd', choice: [{ $float: 1 }, { $float: 2 }], grid: true },
    { name: 'e', float: { min: 0.2, max: 1, step: 0.1 } },
  ]);
  expect(stderr).not.toContain('warning');
});

it('takes the stop rules of tune.run', async () => {
  const { spec } = await drafted(
    ray('tune.run(fit, config={"x": tune.randn()}, stop={"training_iteration": 7, "acc": 0.9})'),
  );
  expect(spec).toMatchObject({
    objectives: [{ metric: 'mean_loss', mode: 'min' }],
    budget: { trials: 1, iterations: 7 },
    stop: [{ metric: 'acc', atLeast: 0.9 }],
  });
});

it.each([
  [ray('tune.run(fit, config={"x": tune.sample_from(lambda _: 1)})'), 'spec.config.x: has a blank'],
  [ray('tune.run(tune.with_parameters(fit, data=rows))', 'config, data'), 'calls fit with data'],
  [ray('pass\ntune.Tuner(fit).fit()'), 'move the call of fit under if __name__'],
])('leaves a blank for what a Ray driver computes or runs on import (%#)', async (source, problem) => {
  expect((await drafted(source)).refusal).toContain(problem);
});

const optuna = (study, suggestion = '') => `import optuna
def objective(trial):
    params = {"kind": trial.suggest_categorical("kind", ["a", "b", "c"]), "n": trial.suggest_int("n", 2, 64, step=2)}
    if params["kind"] == "a":
        trial.suggest_float("rate", 1e-3, 0.3, log=True)
    else:
        trial.suggest_uniform("share", 0, 1)
    ${suggestion}
${study}`;
const GUARDED = 'if __name__ == "__main__":\n    optuna.create_study().optimize(objective, n_trials=5)';

it("takes an Optuna study's space, conditions and direction", async () => {
  const { spec, refusal } = await drafted(optuna(GUARDED));
  expect([spec.objectives, spec.budget.trials, refusal]).toEqual([
    [{ metric: 'objective', mode: 'min' }],
    5,
    undefined,
  ]);
  expect(spec.parameters).toEqual([
    { name: 'kind', choice: ['a', 'b', 'c'] },
    { name: 'n', int: { min: 2, max: 64, step: 2 } },
    { name: 'rate', float: { min: 0.001, max: 0.3, scale: 'log' }, when: { parameter: 'kind', in: ['a'] } },
    { name: 'share', float: { min: 0, max: 1 }, when: { parameter: 'kind', in: ['b', 'c'] } },
  ]);
  const two = await drafted(optuna(GUARDED.replace('()', '(directions=["maximize", "minimize"])')));
  expect(two.spec.objectives.map(({ mode }) => mode)).toEqual(['max', 'min']);
});

it.each([
  [optuna('optuna.create_study().optimize(objective)'), 'move the study under if __name__'],
  [
    optuna(GUARDED.replace('(objective', '(lambda t: objective(t)')),
    'a new top-level function that takes only the trial',
  ],
  [optuna(GUARDED, 'trial.suggest_int("k", 1, len(rows))'), 'spec.config.k: has a blank'],
  [
    optuna(GUARDED, 'for key in table(): trial.suggest_float(f"w_{key}", 0, 1)'),
    "each real name that suggest_float(f'w_{key}', ...) asks for",
  ],
])('never drafts a trial that runs a whole study, or lacks a value (%#)', async (source, problem) => {
  expect((await drafted(source)).refusal).toContain(problem);
});
