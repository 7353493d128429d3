import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { attemptDir, logDir, OUTPUT_FILE } from '../../trial-runner/protocol/layout.ts';
import { pythonExample } from './fixtures/python/examples.ts';
import { resultsOf, runLocal, startLocal } from './harness.ts';

const python = (code, ...args) => JSON.parse(execFileSync(pythonEnvironment('science'), ['-c', code, ...args]));

/** The example's own class, which hangs in its fourth step while HANG is set, so that the kill lands there. */
const hanging = (target) => `
import os, time
from ${target.replace(/(\.py)?:/, ' import ')} as Example
class Hanging(Example):
    def step(self):
        if self.training_iteration == 3 and os.environ.get("HANG"):
            open(os.path.join(self.logdir, "hanging"), "w").close()
            time.sleep(600)
        return super().step()`;

/** Runs two members through an exploit at iteration 2, and a kill of `tunelet run` in iteration 4. */
async function exploitAndRestart(name, loss = 'loss') {
  const { spec, files, env } = pythonExample(`shapes/python/${name}.yaml`);
  const [{ name: parameter, float }] = spec.parameters;
  const launch = {
    files: { ...files, 'hanging.py': hanging(spec.trainable.python) },
    spec: {
      ...spec,
      trainable: { ...spec.trainable, python: 'hanging.py:Hanging' },
      search: { seed: 1, initial: [float.min, float.max / 2].map((value) => ({ [parameter]: value })) },
      scheduler: { pbt: { interval: 2, quantile: 0.5, resample: 0, synchronous: true } },
      budget: { trials: 2, iterations: 4, retries: 0 },
      checkpoints: { every: 1 },
    },
  };
  const first = startLocal({ ...launch, env: { ...env, HANG: '1' } });
  await first.until(() => [0, 1].every((trial) => existsSync(join(logDir(first.dir, trial), 'hanging'))));
  first.child.kill('SIGKILL');
  await first.done;
  const run = await runLocal({ ...launch, env, home: first.home });
  expect(run.code, run.stderr).toBe(0);

  const child = run.trials.find((trial) => trial.status.exploitCount === 1);
  const donor = run.trials.find((trial) => trial !== child);
  const [ofChild, ofDonor] = [child, donor].map((trial) => resultsOf(run.dir, trial.spec.number));
  // Each step reports the loss that it began with, so the next step's value shows whose weights it had.
  const lossAfter = (results, iteration) => results.find((result) => result.iteration === iteration).metrics[loss];
  expect(lossAfter(ofChild, 2)).not.toBeCloseTo(lossAfter(ofDonor, 2), 4);
  for (const results of [ofChild, ofDonor]) {
    expect(results.map((result) => result.iteration)).toEqual([1, 2, 3, 4]);
    expect(results[2].metrics.start_loss).toBeCloseTo(lossAfter(ofDonor, 2), 5);
    expect(results[3].attempt).toBeGreaterThan(results[2].attempt);
    expect(results[3].metrics.start_loss).toBeCloseTo(lossAfter(results, 3), 5);
  }
  expect(child.spec.parameters[parameter]).not.toBe(donor.spec.parameters[parameter]);
  return { ...run, child, ofChild };
}

test('a wrapper around a runner survives an exploit and a restart', async () => {
  const { dir, child, ofChild } = await exploitAndRestart('wrapper');
  expect(ofChild[0].metrics).not.toHaveProperty('r2');
  expect(ofChild[3].metrics['TRAIN.LR.INIT']).toBe(child.spec.parameters['TRAIN.LR.INIT']);
  const epochs = readFileSync(join(logDir(dir, child.spec.number), 'epochs.log'), 'utf8');
  expect(epochs.match(/^\d+/gm).map(Number)).toEqual(Array.from({ length: 30 }, (_, index) => index + 1));
});

test('a trainer with hooks survives an exploit and a restart', async () => {
  const { child } = await exploitAndRestart('hooks');
  const saved = JSON.parse(readFileSync(join(child.status.checkpoint, 'iteration-4/config.json'), 'utf8'));
  expect(saved.optimizer).toEqual({ name: 'Adam', lr: child.spec.parameters['optimizer/lr'] });
});

test('a trainable driven by its config survives an exploit and a restart, as one W&B run', async () => {
  const { dir, trials } = await exploitAndRestart('configured');
  const runsOf = ({ spec }) =>
    [...new Set(resultsOf(dir, spec.number).map((result) => result.attempt))].map(
      (attempt) =>
        /W&B run (.*)/.exec(readFileSync(join(attemptDir(dir, spec.number, attempt), OUTPUT_FILE), 'utf8'))[1],
    );
  const [first, second] = trials.map((trial) => [...new Set(runsOf(trial))]);
  expect([first.length, second.length]).toEqual([1, 1]);
  expect(first).not.toEqual(second);
});

test('parts by name survive an exploit and a restart with the new rate applied, and export', async () => {
  const { experiment, child, ofChild } = await exploitAndRestart('genomics', 'train/loss');
  expect(ofChild.slice(2).map((result) => result.metrics.lr)).toEqual(Array(2).fill(child.spec.parameters.lr));
  const read =
    'import json, sys, safetensors.numpy as s; print(json.dumps(s.load_file(sys.argv[1])["0.weight"].shape))';
  expect(python(read, join(experiment.status.best.model, 'model.safetensors'))).toEqual([8, 4, 6]);
});

test('a flag in the result ends a trial, and TensorBoard reads its metrics', async () => {
  const { spec, ...example } = pythonExample('shapes/python/configured.yaml');
  const run = await runLocal({ ...example, spec: { ...spec, budget: { ...spec.budget, trials: 1 } } });
  expect(run.trials[0].status).toMatchObject({ phase: 'Succeeded', reason: 'StopRule', iteration: 12 });
  const read = `
import json, sys
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer
runs = EventMultiplexer().AddRunsFromDirectory(sys.argv[1]).Reload()
print(json.dumps([[event.step, event.value] for run in runs.Runs() for event in runs.Scalars(run, "loss")]))`;
  const losses = resultsOf(run.dir, 0).map(({ iteration, metrics }) => [iteration, Math.fround(metrics.loss)]);
  expect(python(read, run.dir)).toEqual(losses);
});

test('a trainable that saves nothing runs under stop rules', async () => {
  const { spec, ...example } = pythonExample('shapes/python/gan.yaml');
  // The null has to replace the file's own value.
  const parameters = [spec.parameters[0], { name: 'clip', choice: [null] }];
  const run = await runLocal({ ...example, spec: { ...spec, parameters } });
  expect(run.code, run.stderr).toBe(0);
  for (const [number, inputs] of [8, 3].entries()) {
    const { status } = run.trials[number];
    expect(status).toMatchObject({ phase: 'Succeeded', reason: 'StopRule', metrics: { noise_inputs: inputs } });
    expect(status.checkpoint).toBeUndefined();
    expect(status.metrics.epoch).toBe(status.iteration - 1);
    expect(Boolean(resultsOf(run.dir, number)[0].metrics.clipped)).toBe(false);
    expect(readdirSync(status.logDir).join()).toContain('tfevents');
  }
});

test('PBT refuses a trainable that saves nothing, and says why', async () => {
  const { spec, ...example } = pythonExample('shapes/python/gan.yaml');
  const parameters = [{ name: 'rate', float: { min: 0.001, max: 0.002 } }];
  const pbt = { parameters, search: {}, scheduler: { pbt: { interval: 1 } }, budget: { trials: 2, iterations: 4 } };
  const run = await runLocal({ ...example, spec: { ...spec, ...pbt } });
  expect(run.code).toBe(1);
  expect(run.experiment.status.message).toMatch(/checkpoint/i);
  const refused = run.trials.find((trial) => trial.status.phase === 'Failed');
  expect(refused).toMatchObject({ spec: { attempt: 0 }, status: { reason: 'CannotCheckpoint' } });
});
