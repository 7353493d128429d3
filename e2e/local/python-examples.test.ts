import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { loopbackOnly, pythonEnvironment } from '../../scripts/python-tools.ts';
import { attemptDir, OUTPUT_FILE } from '../../trial-runner/protocol/layout.ts';
import { pythonExample } from './fixtures/python/examples.ts';
import { resultsOf, runLocal } from './harness.ts';

test('the PyTorch example learns its spirals and exports the model', async () => {
  const { spec, ...example } = pythonExample('pytorch/experiment.yaml');
  // Without the template, which requests a GPU.
  const run = await runLocal({
    ...example,
    spec: { ...spec, template: undefined, search: { seed: 1 }, budget: { ...spec.budget, trials: 2 } },
  });
  expect(run.code, run.stderr).toBe(0);
  expect(run.experiment.status.best.value).toBeGreaterThan(0.9);
  expect(existsSync(join(run.experiment.status.best.model, 'model.pt'))).toBe(true);
});

test("a Hugging Face Trainer's evaluations are the iterations", async () => {
  const { spec, ...example } = pythonExample('hugging-face/experiment.yaml');
  const run = await runLocal({
    ...example,
    spec: {
      ...spec,
      trainable: { ...spec.trainable, interpreter: loopbackOnly([]) },
      search: { initial: [{ lr: 0.01 }] },
      budget: { trials: 1, iterations: 4 },
    },
  });
  expect(run.code, run.stderr).toBe(0);
  const results = resultsOf(run.dir, 0).map((result) => result.metrics);
  expect(results).toHaveLength(4);
  const printed = readFileSync(join(attemptDir(run.dir, 0, 0), OUTPUT_FILE), 'utf8').matchAll(
    /'eval_loss': '?([\d.e-]+)/g,
  );
  expect(results.map((metrics) => Number(metrics.eval_loss.toPrecision(4)))).toEqual(
    [...printed].slice(0, 4).map(([, text]) => Number(text)),
  );
  expect(results.map((metrics) => metrics.epoch)).toEqual([1, 2, 3, 4]);
  expect(results[3].eval_accuracy).toBeGreaterThan(0.7);
  expect(results[3].loss).toBeLessThan(results[0].loss);
});

test("torchrun's ranks give one series of iterations, and are stopped together", async () => {
  const { spec, ...example } = pythonExample('torchrun/experiment.yaml');
  const command = [...spec.trainable.command, '--epochs=1000000000'];
  const run = await runLocal({
    ...example,
    // Its rendezvous listens on every interface.
    spec: { ...spec, trainable: { command, interpreter: loopbackOnly([]) }, budget: { trials: 1, iterations: 5 } },
  });
  expect(run.code, run.stderr).toBe(0);
  const results = resultsOf(run.dir, 0).map(({ metrics }) => [metrics.epoch, metrics.rank]);
  expect(results).toEqual([1, 2, 3, 4, 5].map((epoch) => [epoch, 0]));
  const output = readFileSync(join(attemptDir(run.dir, 0, 0), OUTPUT_FILE), 'utf8');
  const pids = [...output.matchAll(/Rank \d is process (\d+)/g)].map(([, pid]) => pid);
  expect(pids).toHaveLength(2);
  const isAlive = (pid) =>
    existsSync(`/proc/${pid}`) && !/State:\s+Z/.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  expect(pids.filter(isAlive)).toEqual([]);
});

test.each([
  [0, 'Quadratic'],
  [1, 'quadratic'],
])('trainable %i of the manual runs under PBT', async (index, name) => {
  const blocks = [...readFileSync(join(ROOT, 'docs/python.md'), 'utf8').matchAll(/```python\n(.*?)```/gs)];
  const run = await runLocal({
    files: { 'train.py': blocks[index][1] },
    spec: {
      trainable: { python: `train.py:${name}`, interpreter: [pythonEnvironment('oldest')] },
      objectives: [{ metric: 'loss', mode: 'min' }],
      parameters: [{ name: 'rate', float: { min: 0, max: 0.5 } }],
      search: { initial: [{ rate: 0 }, { rate: 0.25 }] },
      scheduler: { pbt: { interval: 2, quantile: 0.5, synchronous: true } },
      budget: { trials: 2, iterations: 3 },
    },
  });
  expect(run.code, run.stderr).toBe(0);
  const { spec, status } = run.trials[0];
  expect(status.value).toBeCloseTo((0.25 * (1 - 2 * spec.parameters.rate)) ** 2, 10);
});
