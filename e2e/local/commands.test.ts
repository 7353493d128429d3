import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DOCUMENTED_SCRIPT } from '../../trial-runner/runner/hosts/fixtures/documented-script.ts';
import { eventually, FAMILY, isRunning } from '../../trial-runner/runner/hosts/fixtures/rig.ts';
import { resultsOf, runLocal, startLocal } from './harness.ts';

const shell = (script, ...args) => ({ command: ['sh', '-c', script, 'sh', ...args] });
const LOSS = [{ metric: 'loss', mode: 'min' }];
const grid = (name, choice) => ({ parameters: [{ name, choice }], search: { algorithm: 'grid' } });

test('each printed form is read, and what a script prints last is kept', async () => {
  const lines = [
    'loss=-7.5e-05',
    '{"loss": "0.5", "bad": NaN}',
    '{"loss": 9',
    "{'loss': 1.2e+32}",
    'eval/loss=.98 loss=888',
  ];
  const run = await runLocal({
    spec: {
      trainable: shell('printf "%s\\n" "$@"; echo "eval/loss=0.3"', ...lines),
      objectives: LOSS,
      budget: { trials: 1 },
    },
  });
  expect(run.code, run.stderr).toBe(0);
  expect(run.trials[0].status).toMatchObject({ iteration: 4, value: 888, metrics: { 'eval/loss': 0.3 } });
  expect(resultsOf(run.dir, 0).map(({ metrics }) => metrics.loss)).toEqual([-7.5e-5, 0.5, 1.2e32, 888, undefined]);
});

test('a value with special characters reaches its argument byte for byte, beside what prepare wrote', async () => {
  const value = `a "b" 'c' $(HOME) {{x}}\nd`;
  const run = await runLocal({
    spec: {
      prepare: shell('echo loss=4 > "$1/data"', '{{shared.dir}}'),
      trainable: shell('printf %s "$1" > "$2/got"; cat "$3/data"', '{{text}}', '{{trial.dir}}', '{{shared.dir}}'),
      objectives: LOSS,
      ...grid('text', [value]),
    },
  });
  expect(run.trials[0].status.value, run.stderr).toBe(4);
  expect(readFileSync(join(run.trials[0].status.logDir, 'got'), 'utf8')).toBe(value);
});

test('after a NaN the search continues, and scope: best gives the peak', async () => {
  const run = await runLocal({
    spec: {
      trainable: shell('for loss in $1; do echo loss=$loss; done', '{{curve}}'),
      objectives: [{ ...LOSS[0], scope: 'best' }],
      ...grid('curve', ['nan', '5 1 9', '3 2 2']),
    },
  });
  const byCurve = Object.fromEntries(run.trials.map(({ spec, status }) => [spec.parameters.curve, status]));
  expect(byCurve).toMatchObject({ nan: { reason: 'Diverged' }, '5 1 9': { value: 1 }, '3 2 2': { value: 2 } });
  expect(run.experiment.status.best.value).toBe(1);
});

test('a trial that never prints its objective fails, naming what it did print', async () => {
  const run = await runLocal({
    spec: { trainable: shell('echo val_loss=1 acc=2'), objectives: LOSS, budget: { trials: 1 } },
  });
  expect(run.code).toBe(1);
  expect(run.trials[0].status).toMatchObject({
    reason: 'ObjectiveMissing',
    message: expect.stringContaining('val_loss'),
  });
});

test('a scheduler stops a running script, with its children', async () => {
  const script = 'sleep 600 & echo $! > "$2/child"; for _ in 1 2 3; do echo loss=$1; [ $1 = 1 ] || wait; done';
  const run = await runLocal({
    spec: {
      trainable: shell(script, '{{loss}}', '{{trial.dir}}'),
      objectives: LOSS,
      parameters: [{ name: 'loss', int: { min: 1, max: 9 } }],
      search: { initial: [{ loss: 1 }, { loss: 9 }] },
      scheduler: { asha: { reductionFactor: 2 } },
      budget: { trials: 2, iterations: 3 },
    },
  });
  expect(run.trials.map(({ status }) => [status.phase, status.iteration])).toEqual([
    ['Succeeded', 3],
    ['Stopped', 1],
  ]);
  const children = run.trials.map(({ status }) => readFileSync(join(status.logDir, 'child'), 'utf8'));
  expect(children.filter(isRunning)).toEqual([]);
});

const population = (script) => ({
  trainable: shell(script, '{{by}}'),
  objectives: [{ metric: 'score', mode: 'max' }],
  parameters: [{ name: 'by', int: { min: 1, max: 1000 } }],
  search: { seed: 1, initial: [{ by: 1 }, { by: 500 }] },
  scheduler: { pbt: { interval: 2, quantile: 0.5, synchronous: true, mutate: ['by'] } },
  budget: { trials: 2, iterations: 4 },
});

test("under PBT the documented script continues from its donor's score with its own parameter", async () => {
  const run = await runLocal({ spec: population(DOCUMENTED_SCRIPT) });
  expect(run.code, run.stderr).toBe(0);
  const { by } = run.trials[0].spec.parameters;
  expect(resultsOf(run.dir, 0).map(({ metrics }) => metrics.score)).toEqual([1, 2, 1000 + by, 1000 + 2 * by]);
});

test('PBT refuses a script that offers no checkpoint', async () => {
  const run = await runLocal({ spec: population('for score in 1 2 3 4; do echo score=$score; done') });
  expect(run.code).toBe(1);
  expect(run.trials.map(({ status }) => status.reason)).toContain('CannotCheckpoint');
});

test('kill -9 of the run leaves no process of a command behind', async () => {
  const family = FAMILY.replace("process.on('SIGTERM', () => {});", '').replace(
    "' loss=1'",
    "' loss=1 child=' + process.pid",
  );
  const started = startLocal({
    spec: { trainable: { command: [process.execPath, '-e', family] }, objectives: LOSS, budget: { trials: 1 } },
  });
  const { trials } = await started.until((run) => run.trials[0]?.status?.metrics?.child);
  const { child } = trials[0].status.metrics;
  expect(isRunning(child)).toBe(true);
  started.child.kill('SIGKILL');
  await eventually(() => isRunning(child)).toBe(false);
});
