import { describe, expect, test } from 'vitest';
import { resultsOf, runLocal } from './harness.ts';

const reasons = ({ experiment }) => experiment.status.warnings?.map(({ reason }) => reason) ?? [];
const LOSS = [{ metric: 'loss', mode: 'min' }];
const sizes = (...all) => ({
  parameters: [{ name: 'bs', choice: all }],
  search: { algorithm: 'random', seed: 1, initial: all.map((bs) => ({ bs })) },
});

// Each evaluates every 16 steps of four epochs. A smaller batch is better at every epoch, and worse at every step.
const RESULT = 'const epoch = (step * bs) / 512, result = { loss: 1 / (1 + epoch) + bs / 640, epoch, step };';
const LOOP = 'for (let step = 16; step * bs <= 2048; step += 16)';
const files = {
  'command.mjs': `const bs = Number(process.argv[2]), names = process.argv.slice(3);
    ${LOOP} { ${RESULT} console.log(JSON.stringify(result, ['loss', ...names])); }`,
  'function.mjs': `export default async function ({ bs }, context) {
    ${LOOP} { if (step <= context.checkpoint?.step) continue; ${RESULT} await context.report(result, { checkpoint: { step } }); } }`,
  'class.mjs': `export default class {
    setup({ bs }, context) { this.bs = bs; this.context = context; }
    step() { const { bs } = this, step = 16 * (this.context.iteration + 1); ${RESULT} return result; }
    saveCheckpoint() { return {}; }
    loadCheckpoint() {}
  }`,
};
const command = (...names) => ({ command: [process.execPath, 'command.mjs', '{{bs}}', ...names] });
const ASHA = { asha: { minIterations: 2, reductionFactor: 2 } };

describe('a batch size that changes how often a trial reports', () => {
  test.each([
    ['command', ASHA],
    ['command', { median: { minIterations: 2, minTrials: 1 } }],
    ['function', { asha: { ...ASHA.asha, mode: 'Pause' } }],
    ['class', { hyperband: ASHA.asha }],
  ])('with a clock, the smallest wins as a %s under %j', async (kind, scheduler) => {
    const trainable = kind === 'command' ? command('epoch') : { node: `${kind}.mjs` };
    // The median rule also decides at epoch 3, where a batch size of 64 has no result.
    const all = 'median' in scheduler ? sizes(32, 16, 8) : sizes(64, 32, 8);
    const spec = { trainable, objectives: LOSS, ...all, scheduler, progress: { metric: 'epoch' } };
    const run = await runLocal({ files, spec: { ...spec, budget: { trials: 3, iterations: 4 } } });
    expect(run.experiment.status.best, run.stderr).toMatchObject({ parameters: { bs: 8 }, value: 0.2 + 8 / 640 });
    expect(run.trials[2].status.curve.map(([iteration]) => iteration)).toEqual([0, 1, 2, 3, 4]);
    expect(resultsOf(run.dir, 2)).toHaveLength(16);
    expect(reasons(run)).toEqual([]);
  });

  test.each([[['epoch']], [['step']], [[]]])('without one, there is a warning when it prints %j', async (names) => {
    const spec = { trainable: command(...names), objectives: LOSS, ...sizes(8, 32, 4) };
    const run = await runLocal({ files, spec: { ...spec, budget: { trials: 3, iterations: 99 } } });
    expect(run.experiment.status.warnings).toEqual([
      { reason: 'UnevenIterations', message: expect.stringContaining('progress: {metric: epoch}') },
    ]);
    expect(run.stderr).toContain('different amounts of training');
  });

  test('with a clock that is finer than the reports, there is a warning too', async () => {
    const spec = { trainable: command('epoch'), objectives: LOSS, ...sizes(8, 64), scheduler: { asha: {} } };
    const run = await runLocal({
      files,
      spec: { ...spec, progress: { metric: 'epoch', every: 0.25 }, budget: { trials: 2, iterations: 16 } },
    });
    expect(reasons(run)).toContain('UnevenIterations');
  });
});

test('a script that reports once an epoch gets no warning, whatever its steps and its batch size', async () => {
  const script = 'for e in 0 1 2 3 4 5; do echo "epoch=$e step=$(( (e + 1) * 512 / $1 )) loss=$(( $1 - e ))"; done';
  const run = await runLocal({
    spec: {
      trainable: { command: ['sh', '-c', script, 'sh', '{{bs}}'] },
      objectives: LOSS,
      ...sizes(64, 8, 32),
      scheduler: ASHA,
      budget: { trials: 3, iterations: 6 },
    },
  });
  expect([run.code, reasons(run)]).toEqual([0, []]);
});

test.each([
  [{ asha: {} }, 1],
  [{ asha: { minIterations: 3 } }, 4],
  [{ median: {} }, 2],
])('under %j, %i trials that report only at their end give a warning', async (scheduler, trials) => {
  const run = await runLocal({
    spec: {
      trainable: { command: ['sh', '-c', 'echo loss=$1', 'sh', '{{x}}'] },
      objectives: LOSS,
      parameters: [{ name: 'x', float: { min: 0, max: 1 } }],
      scheduler,
      budget: { trials, iterations: 20 },
    },
  });
  expect(reasons(run), run.stderr).toContain('SchedulerIdle');
});

test('rungs that one result passes together each stop their share', async () => {
  const run = await runLocal({
    files: {
      'train.mjs': `export default class {
        setup({ bs }, context) { this.bs = bs; this.context = context; }
        step() { return { loss: this.bs, epoch: 2 * (this.context.iteration + 1) }; }
        saveCheckpoint() { return {}; }
        loadCheckpoint() {}
      }`,
    },
    spec: {
      trainable: { node: 'train.mjs' },
      objectives: LOSS,
      ...sizes(1, 2, 3, 4),
      progress: { metric: 'epoch' },
      scheduler: { hyperband: { reductionFactor: 2 } },
      budget: { trials: 4, parallel: 2, iterations: 4 },
    },
  });
  const stoppedAt = run.trials.map(({ status }) => /At iteration (\d)/.exec(status.message)?.[1]);
  expect(stoppedAt, run.stderr).toEqual([undefined, '2', '1', '1']);
});

test('raising the budget says so when the finished trials cannot continue', async () => {
  const spec = { trainable: { command: ['sh', '-c', 'while :; do echo loss=$((n += 1)); done'] }, objectives: LOSS };
  const first = await runLocal({ spec: { ...spec, budget: { trials: 1, iterations: 2 } } });
  const second = await runLocal({ home: first.home, spec: { ...spec, budget: { trials: 2, iterations: 4 } } });
  expect([reasons(first), reasons(second)].map((all) => all.includes('NotResumed'))).toEqual([false, true]);
});

test("a step that counts epochs, as in many event files, is not multiplied by the batch's size", async () => {
  const script = 'for e in 0 1 2 3 4 5; do echo "step=$e loss=$1"; done';
  const spec = { trainable: { command: ['sh', '-c', script, 'sh', '{{bs}}'] }, objectives: LOSS, ...sizes(64, 8) };
  expect(reasons(await runLocal({ spec: { ...spec, budget: { trials: 2, iterations: 6 } } }))).toEqual([]);
});

test('trials whose last scores are far apart give a warning, without a scheduler too', async () => {
  const script = 'e=0; while [ $e -lt 20 ]; do e=$((e + $1)); echo "epoch=$e loss=1"; done';
  const spec = { trainable: { command: ['sh', '-c', script, 'sh', '{{bs}}'] }, objectives: LOSS, ...sizes(1, 3) };
  const run = await runLocal({
    spec: { ...spec, progress: { metric: 'epoch' }, budget: { trials: 2, iterations: 4 } },
  });
  expect(run.stderr).toMatch(/last scored at iteration 6 .* last scored at iteration 4/);
});
