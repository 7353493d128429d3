import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { type Launch, runLocal, startLocal, tunelet } from './harness.ts';

const fixture = (name) => readFileSync(join(import.meta.dirname, 'fixtures/optuna', name), 'utf8');
const files = { 'objectives.py': fixture('objectives.py'), 'pruned.py': fixture('pruned.py') };

/** Only the environment `optuna` has Optuna. */
function study(python, spec = {}, environment: 'oldest' | 'optuna' = 'oldest'): Launch {
  const trainable = { python, style: 'optuna', interpreter: [pythonEnvironment(environment)] };
  const defaults = {
    objectives: [{ metric: 'loss', mode: 'min' }],
    workers: { reuse: 'Process' },
    budget: { trials: 1 },
  };
  return { files, spec: { trainable, ...defaults, ...spec } };
}

const points = (...values) => ({ search: { initial: values.map((x) => ({ x })) }, budget: { trials: values.length } });
const warnings = (run) => run.experiment.status.warnings?.map(({ reason }) => reason) ?? [];
const endings = (run) => run.trials.map(({ status }) => [status.phase, status.reason, status.value]);

test('the search learns a conditional space, and a killed run continues as if it had not stopped', async () => {
  const launch = (algorithm) =>
    study('objectives.py:branches', { search: { algorithm, seed: 1 }, budget: { trials: 30 } });
  const [run, random] = [await runLocal(launch('auto')), await runLocal(launch('random'))];
  expect(run.code, run.stderr).toBe(0);
  expect(warnings(run)).toEqual([]);
  const lateMedian = ({ trials }) =>
    trials
      .slice(-11)
      .map(({ status }) => status.value)
      .sort((a, b) => a - b)[5];
  expect(lateMedian(run)).toBeLessThan(lateMedian(random) / 3);
  expect(run.experiment.status.best.value).toBeLessThan(random.experiment.status.best.value);

  const rows = JSON.parse((await tunelet(['results', run.dir, '-o', 'json'])).stdout);
  const own = { sgd: ['momentum'], adam: ['low', 'high'], null: [] };
  expect(new Set(rows.map(({ parameters }) => parameters.optimizer)).size).toBe(3);
  for (const { parameters, attributes } of rows) {
    expect(Object.keys(parameters)).toEqual(['optimizer/lr', 'optimizer', ...own[parameters.optimizer]]);
    expect(parameters.high ?? 10).toBeGreaterThanOrEqual(parameters.low ?? 1);
    expect(attributes.label).toContain(parameters.optimizer ?? 'None');
  }
  expect(run.experiment.status.best.parameters).toEqual(rows[0].parameters);

  const killed = startLocal({ ...launch('auto'), env: { HOLD: '12' } });
  await killed.until(({ trials }) => trials[12]?.status?.phase === 'Running');
  killed.child.kill('SIGKILL');
  await killed.done;
  const resumed = await runLocal({ ...launch('auto'), home: killed.home });
  const asked = ({ trials }) => trials.map(({ status }) => status.parameters);
  expect(asked(resumed)).toEqual(asked(run));
});

test('only a returned value counts, whoever prunes a trial', async () => {
  const spec = { ...points(0.5, 0.8, 0.25, 0, 1, 0.9), scheduler: { asha: {} } };
  const run = await runLocal(study('pruned.py:objective', spec, 'optuna'));
  expect(endings(run), run.stderr).toEqual([
    ['Succeeded', 'Returned', 0.5],
    ['Stopped', 'Outperformed', undefined],
    ['Succeeded', 'Returned', 0.25],
    ['Stopped', 'Pruned', undefined],
    ['Stopped', 'Pruned', undefined],
    ['Succeeded', 'Returned', 7],
  ]);
  expect(run.trials.map(({ status }) => status.iteration)).toEqual([5, 1, 5, 1, 1, 1]);
  expect(run.trials[3].status.message).toBe('zero is not allowed');
  expect(run.experiment.status.best).toMatchObject({ value: 0.25, parameters: { x: 0.25 } });
  expect(warnings(run)).toEqual([]);
});

test('an objective that never asks is pruned at its next report, and one that fills its budget still returns', async () => {
  const spec = { ...points(0.5, 0.8), scheduler: { asha: {} }, budget: { trials: 2, iterations: 5 } };
  const run = await runLocal(study('objectives.py:never_asks', spec));
  expect(endings(run), run.stderr).toEqual([
    ['Succeeded', 'Returned', 0.5],
    ['Stopped', 'Outperformed', undefined],
  ]);
  expect(run.trials.map(({ status }) => status.attributes)).toEqual([{ last: 4 }, { last: 1 }]);
});

test('a report does not reach a goal, and a budget that cuts the objective short gives a warning', async () => {
  const objectives = [{ metric: 'loss', mode: 'min', goal: 0.3 }];
  const run = await runLocal(study('objectives.py:never_asks', { ...points(0.5, 0.25, 0.1), objectives }));
  expect(run.experiment.status).toMatchObject({ reason: 'GoalReached', best: { value: 0.25 } });

  const cut = await runLocal(
    study('objectives.py:never_asks', { ...points(0.5), budget: { trials: 1, iterations: 2 } }),
  );
  expect(endings(cut)).toEqual([['Succeeded', 'IterationsReached', -99.5]]);
  expect(warnings(cut)).toEqual(['ObjectiveCutShort']);
});

test('several objectives, on a range that the file replaces', async () => {
  const run = await runLocal(
    study('objectives.py:two', {
      objectives: [
        { metric: 'cost', mode: 'min' },
        { metric: 'gain', mode: 'max' },
      ],
      parameters: [{ name: 'x', choice: [-1, 0.5, 2] }],
      search: { algorithm: 'grid' },
      budget: {},
    }),
  );
  expect(
    run.trials.map(({ status }) => status.values.join()),
    run.stderr,
  ).toEqual(['-1,-1', '0.5,0.5', '2,0']);
  expect(run.experiment.status.front.map(({ trial }) => trial).sort()).toEqual(['test-0', 'test-1']);
});

test('choices may be any objects, and what is dropped or unused gives a warning', async () => {
  const initial = [{ activation: 'sin', widths: [16], scale: { $float: 'inf' }, wdiths: 1 }];
  const run = await runLocal(study('objectives.py:objects', { search: { initial }, budget: { trials: 8 } }));
  expect(run.trials[0].status, run.stderr).toMatchObject({
    value: Math.sin(1),
    parameters: { activation: 'sin', widths: [16] },
  });
  expect(new Set(run.trials.map(({ status }) => JSON.stringify(status.parameters))).size).toBe(8);
  expect(warnings(run).sort()).toEqual(['AttributeDropped', 'UnusedParameter']);
});

test.each([
  ['dies', 'ProcessExited', /code 3/, { size: 5 }],
  ['forgets', 'InvalidResult', /returned None, but must return a number: loss/, { size: 5 }],
  ['endless', 'InvalidResult', /"p256".*limit of 256 parameters/, { p255: expect.any(Number) }],
  ['reads_study', 'LoadError', /trial\.study\.best_value does not exist/, {}],
])('an objective that %s fails with its cause, and keeps its parameters', async (name, reason, message, parameters) => {
  const run = await runLocal(study(`objectives.py:${name}`, { budget: { trials: 1, retries: 0 } }));
  expect(run.trials[0].status).toMatchObject({ reason, message: expect.stringMatching(message), parameters });
});

test('an objective without the style is told to set it', async () => {
  const { spec } = study('objectives.py:two');
  const run = await runLocal({ files, spec: { ...spec, trainable: { ...spec.trainable, style: undefined } } });
  expect(run.trials[0].status.message).toContain('set trainable.style to optuna');
});

test('a module that runs its own study when it is imported is refused', async () => {
  const script = 'import optuna\nf = lambda trial: 0\noptuna.create_study().optimize(f, n_trials=1)\n';
  const run = await runLocal({ ...study('script.py:f', {}, 'optuna'), files: { 'script.py': script } });
  expect(run.trials[0].status).toMatchObject({ reason: 'LoadError', message: expect.stringContaining('tunelet exec') });
});
