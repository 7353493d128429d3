import { expect, test } from 'vitest';
import { runLocal, tunelet } from './harness.ts';

// A high rate leads early and ends badly, and above 0.3 it diverges. The best, 0.01, is behind for six iterations.
const TRAINABLE = `export default class {
  setup({ lr }) { Object.assign(this, { lr, steps: 0 }); }
  step() {
    const { lr } = this;
    const noise = 0.002 * Math.sin(1e6 * lr + 7 * ++this.steps);
    const floor = 0.2 + 0.1 * (Math.log10(lr) + 2) ** 2;
    return { loss: lr > 0.3 ? NaN : floor + Math.exp(-3 * Math.sqrt(lr) * this.steps) + noise };
  }
  saveCheckpoint() { return { steps: this.steps }; }
  loadCheckpoint(saved) { Object.assign(this, saved); }
  resetConfig(config) { this.setup(config); return true; }
}`;

const launch = (totalIterations) => ({
  files: { 'train.mjs': TRAINABLE },
  spec: {
    trainable: { node: 'train.mjs' },
    objectives: [{ metric: 'loss', mode: 'min' }],
    parameters: [{ name: 'lr', float: { min: 0.0001, max: 1, scale: 'log' }, default: 0.1 }],
    search: { seed: 1 },
    scheduler: { auto: {} },
    budget: { iterations: 20, totalIterations, parallel: 1 },
    workers: { reuse: 'Process' },
  },
});

test('scheduler.auto finds a slow starter within its budget, and continues when that is raised', async () => {
  const { code, stderr, experiment, trials, home, dir } = await runLocal(launch(160));
  expect(code, stderr).toBe(0);
  const { reason, best, used, defaults } = experiment.status;
  expect(reason).toBe('BudgetReached');
  expect(used.iterations).toBe(trials.reduce((sum, { status }) => sum + status.iteration, 0));
  expect(used.iterations).toBeLessThanOrEqual(160);
  expect(best.value).toBeLessThan(0.22);
  expect(trials.find(({ metadata }) => metadata.name === best.trial).status.iteration).toBe(20);
  expect(defaults.value).toBeCloseTo(0.3, 2);
  expect(stderr).toMatch(/Defaults: 0\.\d+ in test-0; the best is better by 0\.\d+/);
  expect((await tunelet(['results', dir])).stdout).toContain('It was predicted to end at');

  const raised = await runLocal({ ...launch(240), home });
  expect(raised.experiment.status.used.iterations).toBeGreaterThan(200);
  expect(raised.experiment.status.used.iterations).toBeLessThanOrEqual(240);
});
