import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resultsOf, runLocal, startLocal, temporaryFolder, tunelet } from './harness.ts';

const trainable = { node: './train.mjs' };
const objectives = [{ metric: 'score', mode: 'max' }];
const phases = ({ trials }) => trials.map(({ status }) => status.phase);
const attempts = ({ trials }) => trials.map(({ spec }) => spec.attempt);

/** A class that runs `before` ahead of each step, with `n` as that step's number. */
const stepper = (before, score = 'n') => ({
  'train.mjs': `import { existsSync, writeFileSync } from 'node:fs';
    export default class {
      setup(config) { this.x = config.x; this.n = 0; }
      async step() { const n = this.n + 1, x = this.x; ${before}; this.n = n; return { score: ${score} }; }
      saveCheckpoint() { return { n: this.n }; }
      loadCheckpoint({ n }) { this.n = n; }
    }`,
});

test('rare crashes do not add up, and a crash at the same place does', async () => {
  const spec = { trainable, objectives, checkpoints: { every: 5 }, budget: { trials: 1, iterations: 45 } };
  const once =
    "if (n % 10 === 9 && !existsSync('seen' + n)) { writeFileSync('seen' + n, ''); throw new Error('rare'); }";
  const rare = await runLocal({ spec, files: stepper(once) });
  expect(rare.trials[0].status).toMatchObject({ phase: 'Succeeded', iteration: 45, failures: 4 });
  const stuck = await runLocal({ spec, files: stepper("if (n === 11) throw new Error('always')") });
  expect(stuck.trials[0].status).toMatchObject({ phase: 'Failed', iteration: 10, failures: 3 });
});

test('a corner of a grid that always crashes does not end the search', async () => {
  const { code, experiment } = await runLocal({
    spec: {
      trainable,
      objectives,
      parameters: ['heads', 'width'].map((name) => ({ name, int: { min: 1, max: 7 } })),
      workers: { reuse: 'Process' },
      budget: { retries: 0 },
    },
    files: {
      'train.mjs': `export default ({ heads, width }) => {
        if (heads > width) throw new Error('more heads than width');
        return { score: heads + width };
      };`,
    },
  });
  expect(code).toBe(0);
  expect(experiment.status).toMatchObject({
    best: { value: 14 },
    trials: { succeeded: 28, failed: 21 },
    warnings: [{ reason: 'ManyFailures', message: expect.stringContaining('more heads than width') }],
  });
});

test.each([true, false])('a population that drifts into crashes stays whole (synchronous: %s)', async (synchronous) => {
  const run = await runLocal({
    spec: {
      trainable,
      objectives,
      parameters: [{ name: 'x', float: { min: 0.001, max: 1 } }],
      search: { seed: 1, initial: [0.95, 0.8, 0.5, 0.4].map((x) => ({ x })) },
      scheduler: { pbt: { interval: 2, synchronous, resample: 0, factors: synchronous ? [0.8, 1.2] : [0.8] } },
      budget: { trials: 4, parallel: 2, iterations: 6, retries: 0 },
    },
    files: stepper("if (x > 0.9 && n > 1) throw new Error('NaN')", 'x + n / 1000'),
  });
  expect(run.trials.map(({ status }) => [status.phase, status.iteration])).toEqual(Array(4).fill(['Succeeded', 6]));
  expect(run.trials[0].status.failures).toBeGreaterThan(0);
});

test('a member that crashes after the last barrier gets a donor too', async () => {
  const run = await runLocal({
    spec: {
      trainable,
      objectives,
      parameters: [{ name: 'x', float: { min: 0.001, max: 1 } }],
      search: { seed: 1, initial: [0.95, 0.5].map((x) => ({ x })) },
      scheduler: { pbt: { interval: 2, synchronous: true, resample: 0, factors: [0.8] } },
      budget: { trials: 2, parallel: 2, iterations: 4, retries: 0 },
    },
    files: stepper("if (x > 0.9 && n > 2) throw new Error('NaN')", 'x'),
  });
  expect(phases(run)).toEqual(['Succeeded', 'Succeeded']);
  // The other member has had 0.8 of its value since the barrier.
  expect(run.trials[0].spec.parameters.x).toBeCloseTo(0.95 * 0.8 * 0.8);
});

const twoOfThreeFail = {
  spec: {
    trainable,
    objectives,
    parameters: [{ name: 'x', int: { min: 0, max: 2 } }],
    checkpoints: { every: 1 },
    budget: { iterations: 3, retries: 0 },
  },
  files: stepper("if (x > 0 && n === 3 && !process.env.FIXED) throw new Error('no memory')"),
};

test('retry runs one trial or all again at the next run, once, and from their checkpoints', async () => {
  const { home, dir } = await runLocal(twoOfThreeFail);
  const again = (env = {}, change = {}) => runLocal({ spec: { ...twoOfThreeFail.spec, ...change }, home, env });
  expect(await tunelet(['retry', dir, '0'])).toMatchObject({ code: 2, stderr: expect.stringContaining('not failed') });
  expect(await tunelet(['retry', dir, '7'])).toMatchObject({ code: 2, stderr: expect.stringContaining('no trial 7') });

  expect((await tunelet(['retry', dir, 'test-2'])).code).toBe(0);
  expect(attempts(await again())).toEqual([0, 0, 1]);
  expect(attempts(await again())).toEqual([0, 0, 1]);
  expect(attempts(await again({}, { retryFailed: 1 }))).toEqual([0, 1, 2]);

  // The next file lacks the counter again.
  expect((await tunelet(['retry', dir])).stdout).toContain('2 failed trials');
  expect(phases(await again({ FIXED: '1' }))).toEqual(Array(3).fill('Succeeded'));
  expect(resultsOf(dir, 2).map(({ iteration }) => iteration)).toEqual([1, 2, 3]);
  expect(await tunelet(['retry', dir])).toMatchObject({ code: 2, stderr: expect.stringContaining('no failed trial') });
});

test('a fixed template brings back the trials that it had failed', async () => {
  const { home, dir } = await runLocal(twoOfThreeFail);
  const template = { spec: { containers: [{ name: 'train', image: 'x', env: [{ name: 'FIXED', value: '1' }] }] } };
  expect(phases(await runLocal({ spec: { ...twoOfThreeFail.spec, template }, home }))).toEqual(
    Array(3).fill('Succeeded'),
  );
  expect(resultsOf(dir, 1).map(({ iteration }) => iteration)).toEqual([1, 2, 3]);
});

test.each([3_600_000, -3_600_000])('a clock that jumps by %i ms uses no budget, and stops no status', async (jump) => {
  const home = temporaryFolder({
    'clock.cjs': `const { existsSync } = require('node:fs'), now = Date.now;
      Date.now = () => now() + (existsSync(__dirname + '/jumped') ? ${jump} : 0);`,
  });
  const run = startLocal({
    home,
    env: { NODE_OPTIONS: `--require ${join(home, 'clock.cjs')}` },
    spec: { trainable, objectives, stop: [{ metric: 'score', atLeast: 2 }], budget: { trials: 1, duration: '30m' } },
    files: stepper(
      'await new Promise((go) => setTimeout(go, 20))',
      `existsSync('${home}/jumped') + existsSync('${home}/end')`,
    ),
  });
  await run.until(({ experiment }) => experiment.status?.best?.value === 0);
  writeFileSync(join(home, 'jumped'), '');
  await run.until(({ experiment }) => experiment.status?.best?.value === 1);
  writeFileSync(join(home, 'end'), '');
  const { status } = (await run.done).experiment;
  expect(status.reason).toBe('TrialsFinished');
  expect(status.elapsedSeconds).toBeLessThan(600);
  // Stored times follow the system's clock.
  const shown = Date.parse(status.completionTime) - Date.parse(status.startTime);
  expect(Math.abs(shown - jump)).toBeLessThan(600_000);
});
