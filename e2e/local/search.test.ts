import { expect, test } from 'vitest';
import { runLocal, startLocal } from './harness.ts';

const bowl = `export default async ({ x, y = 0 }) => {
  await new Promise((resolve) => setTimeout(resolve, Number(process.env.STEP_MS ?? 0)));
  return { loss: (x - 0.3) ** 2 + y ** 2, cost: (x - 0.8) ** 2 };
}`;
const curve = `export default class {
  setup({ x }) { this.x = x; this.n = 0; }
  step() { return { loss: (this.x - 0.3) ** 2 + 1 / ++this.n }; }
  saveCheckpoint() { return { n: this.n }; }
  loadCheckpoint({ n }) { this.n = n; }
  resetConfig(config) { this.setup(config); return true; }
}`;
const base = {
  trainable: { node: 'train.mjs' },
  objectives: [{ metric: 'loss', mode: 'min' }],
  parameters: [{ name: 'x', float: { min: 0, max: 1 } }],
  workers: { reuse: 'Process' },
};

test('a seed reproduces a sequential model-based search, also across a kill', async () => {
  const launch = {
    files: { 'train.mjs': bowl },
    spec: { ...base, search: { algorithm: 'gp', seed: 5 }, budget: { trials: 16 } },
  };
  const undisturbed = await runLocal(launch);
  const first = startLocal({ ...launch, env: { STEP_MS: '100' } });
  await first.until(({ trials }) => trials.length >= 10);
  first.child.kill('SIGKILL');
  await first.done;
  const resumed = await runLocal({ ...launch, home: first.home });
  expect(resumed.trials.map((trial) => trial.spec.parameters)).toEqual(
    undisturbed.trials.map((trial) => trial.spec.parameters),
  );
  expect(undisturbed.experiment.status.best.value).toBeLessThan(1e-3);
});

test('a warm start begins near what the earlier experiment found', async () => {
  const files = { 'train.mjs': bowl };
  const { home } = await runLocal({
    name: 'earlier',
    files,
    spec: { ...base, search: { algorithm: 'sobol', seed: 1 }, budget: { trials: 24 } },
  });
  const warm = (name) => ({ ...base, search: { algorithm: 'gp', seed: 2, warmStart: [name] }, budget: { trials: 2 } });
  const { experiment } = await runLocal({ home, spec: warm('earlier') });
  expect(experiment.status.best.value).toBeLessThan(1e-3);
  expect(await runLocal({ home, name: 'other', spec: warm('absent') })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('spec.search.warmStart'),
  });
});

test('two objectives give a Pareto front', async () => {
  const objectives = [...base.objectives, { metric: 'cost', mode: 'min' }];
  const parameters = [{ name: 'x', choice: [0, 0.3, 0.5, 0.8, 1] }];
  const { experiment, trials } = await runLocal({
    files: { 'train.mjs': bowl },
    spec: { ...base, objectives, parameters },
  });
  const onFront = trials.filter((trial) =>
    experiment.status.front.some((point) => point.trial === trial.metadata.name),
  );
  expect(onFront.map((trial) => trial.spec.parameters.x).sort()).toEqual([0.3, 0.5, 0.8]);
});

test.each([
  ['asha', { asha: { reductionFactor: 3 } }],
  ['pausing asha', { asha: { reductionFactor: 3, mode: 'Pause' } }],
  ['hyperband, with a bracket of 27 in 2 slots,', { hyperband: {} }],
  ['median', { median: {} }],
])('%s trains the best trial in full and stops most others', async (_, scheduler) => {
  const spec = {
    ...base,
    scheduler,
    search: { algorithm: 'sobol', seed: 1 },
    budget: { trials: 27, parallel: 2, iterations: 27 },
  };
  const { code, trials, experiment, stderr } = await runLocal({ files: { 'train.mjs': curve }, spec });
  expect(code, stderr).toBe(0);
  const nearest = trials.toSorted(
    (a, b) => Math.abs(a.spec.parameters.x - 0.3) - Math.abs(b.spec.parameters.x - 0.3),
  )[0];
  expect(nearest.status).toMatchObject({ phase: 'Succeeded', iteration: 27 });
  expect(experiment.status.best.trial).toBe(nearest.metadata.name);
  expect(trials.filter((trial) => trial.status.reason === 'Outperformed').length).toBeGreaterThan(8);
});
