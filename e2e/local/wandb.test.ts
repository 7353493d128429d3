import { describe, expect, test } from 'vitest';
import { canMount } from '../../scripts/namespaces.ts';
import { loopbackOnly, pythonEnvironment } from '../../scripts/python-tools.ts';
import { resultsOf, runLocal, temporaryFolder } from './harness.ts';

// The real client, offline and without a network. Each trial reports the run that it has logged into.

const COMMON = `import os, wandb
def logged():
    wandb.log({"score": 1})
    return {"score": 1, "run": wandb.run.id, "name": wandb.run.name, "pid": os.getpid()}
`;
const CLASS = `class T:
    def setup(self, config): wandb.init()
    def step(self): return logged()
    def reset_config(self, config):
`;

async function twoTrials(source) {
  const { code, stderr, dir, experiment, trials } = await runLocal({
    files: { 'train.py': COMMON + source },
    env: { WANDB_MODE: 'offline', WANDB_ERROR_REPORTING: 'false', HOME: temporaryFolder() },
    spec: {
      trainable: { python: 'train.py:T', interpreter: loopbackOnly([pythonEnvironment('wandb')]) },
      objectives: [{ metric: 'score', mode: 'max' }],
      budget: { trials: 2, iterations: 1, retries: 0 },
      workers: { reuse: 'Process' },
      search: { algorithm: 'random' },
      parameters: [{ name: 'x', float: { min: 0, max: 1 } }],
    },
  });
  expect(code, stderr).toBe(0);
  return { experiment, trials, seen: trials.map(({ spec }) => resultsOf(dir, spec.number)[0].metrics) };
}

describe.runIf(canMount())('under reuse: Process, each trial logs into its own run of Weights & Biases', () => {
  test.for([
    ['a function that leaves its run open', 'def T(config):\n    wandb.init()\n    return logged()', 1],
    ['a class that opens the next run', `${CLASS}        wandb.init()\n        return True`, 1],
    ['a class that keeps the old run', `${CLASS}        return True`, 2],
  ])('%s', async ([, source, processes]) => {
    const { experiment, trials, seen } = await twoTrials(source);
    expect(seen.map(({ run, name }) => [run, name])).toEqual(
      trials.map(({ metadata, spec }) => [`${experiment.metadata.uid}-${spec.number}`, metadata.name]),
    );
    expect(new Set(seen.map(({ pid }) => pid)).size).toBe(processes);
  });

  test('a module that opens a run as it is imported', async () => {
    const { seen } = await twoTrials('wandb.init()\ndef T(config): return logged()');
    expect(new Set(seen.map(({ run }) => run)).size).toBe(2);
  });
});
