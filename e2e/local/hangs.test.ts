import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runLocal, startLocal } from './harness.ts';

const SLEEPER = `import time
def train(config):
    time.sleep(9999 if config["hang"] else 0)
    return {"score": 1}
`;
const sleeper = (choice, more) => ({
  files: { 'train.py': SLEEPER },
  spec: {
    trainable: { python: 'train.py:train' },
    objectives: [{ metric: 'score', mode: 'max' }],
    parameters: [{ name: 'hang', choice }],
    search: { algorithm: 'grid' },
    ...more,
  },
});

test('a trial whose time runs out before any result has failed, with its stack', async () => {
  const { code, trials } = await runLocal(sleeper([true, false], { budget: { trialDuration: '10s', parallel: 2 } }));
  expect([code, trials[1].status.phase]).toEqual([0, 'Succeeded']);
  expect(trials[0].status).toMatchObject({ phase: 'Failed', reason: 'ObjectiveMissing', iteration: 0 });
  expect(trials[0].status.message).toMatch(/trialDuration ran out.*"score".*train.py", line 3 in train/s);
});

test('a hang is retried, and the trial continues from its checkpoint', async () => {
  const train = `export default class {
    count = 0;
    step() { while (this.count === 2 && process.env.TUNELET_ATTEMPT === '0'); return { count: ++this.count }; }
    saveCheckpoint() { return { count: this.count }; }
    loadCheckpoint({ count }) { this.count = count; }
  }`;
  const budget = { iterations: 4, stepTimeout: '10s' };
  const spec = { trainable: { node: './train.mjs' }, checkpoints: { every: 1 }, budget };
  const { trials, stderr, dir } = await runLocal({ files: { 'train.mjs': train }, spec });
  expect(trials[0].status).toMatchObject({ phase: 'Succeeded', failures: 1, metrics: { count: 4 } });
  expect(stderr).toContain('A step after iteration 2 took longer than 10 s');
  expect(readFileSync(join(dir, 'trials/0/attempt-0/output.log'), 'utf8')).toMatch(/at .*step .*train.mjs:3/);
});

test('a promise that can never settle still fails at once under a limit', async () => {
  const files = { 'train.mjs': 'export default () => new Promise(() => {});' };
  const spec = { trainable: { node: './train.mjs' }, budget: { retries: 0, stepTimeout: '1d' } };
  expect((await runLocal({ files, spec })).trials[0].status.message).toContain('can never be settled');
});

test('a long silence stalls a local run', async () => {
  const metadata = { annotations: { 'tunelet.dev/stall-after': '1s' } };
  const run = startLocal(sleeper([true], { template: { metadata, spec: { containers: [{ name: 'trainable' }] } } }));
  const { experiment } = await run.until(({ experiment }) => experiment.status?.reason === 'LongSilence');
  expect(experiment.status.conditions).toContainEqual(expect.objectContaining({ type: 'Stalled', status: 'True' }));
});

test.each([
  [{ budget: { stepTimeout: '0s' } }, 'budget.stepTimeout: must be longer than zero'],
  [
    { template: { metadata: { annotations: { 'tunelet.dev/stall-after': '10' } }, spec: { containers: [{}] } } },
    'must be a duration above zero',
  ],
])('%j is refused', async (fields, words) => {
  expect((await runLocal(sleeper([false], fields))).stderr).toContain(words);
});
