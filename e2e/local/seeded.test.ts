import { expect, test } from 'vitest';
import { runLocal } from './harness.ts';

const TRAINABLE = `export default class {
  setup(config) { Object.assign(this, { config, weight: 0, steps: 0 }); }
  step() {
    this.weight = 0.8 * this.weight + Math.sin(3 * this.config.rate + 0.3 * ++this.steps);
    return { score: this.weight };
  }
  saveCheckpoint() { return { weight: this.weight, steps: this.steps }; }
  loadCheckpoint(saved) { Object.assign(this, saved); }
  resetConfig(config) { this.setup(config); return true; }
}`;

const POPULATION = { interval: 2, quantile: 0.5 };

// Each trial's last iteration and value. A change here changes users' seeded runs.
test.each([
  ['tpe', { asha: { reductionFactor: 2 } }, '8:-1.4005 8:0.1905 1:0.3721 2:1.6664 1:0.6833 8:2.0186 1:0.3760 8:0.5392'],
  [
    'gp',
    { asha: { reductionFactor: 2, mode: 'Pause' } },
    '2:1.3015 4:2.2498 1:0.3721 2:1.6664 1:0.6833 1:0.2955 8:1.0817 8:1.3276',
  ],
  [
    'sobol',
    { hyperband: { reductionFactor: 2 } },
    '2:1.3015 4:2.2498 1:0.3721 2:1.6664 1:0.6833 8:1.9112 1:0.1216 1:0.3311',
  ],
  ['cmaes', { median: {} }, '8:2.3846 8:2.5022 8:1.5221 5:1.6222 1:0.7728 1:0.4735 1:0.6785 1:0.3112'],
  ['sobol', { pbt: POPULATION }, '8:2.7303 8:2.2308 8:3.1611 8:3.4548 8:2.5303 8:2.7303 8:2.5303 8:3.4121'],
  ['sobol', { pb2: POPULATION }, '8:3.5863 8:2.4516 8:3.2400 8:3.5897 8:3.3116 8:3.3700 8:2.2735 8:3.3115'],
  [
    'sobol',
    { pb2: { ...POPULATION, synchronous: true } },
    '8:3.5863 8:2.5385 8:3.2400 8:3.5897 8:2.3593 8:3.3960 8:3.5897 8:3.3115',
  ],
])('a seeded run of %s with %j gives the pinned values', async (algorithm, scheduler, expected) => {
  const { trials } = await runLocal({
    files: { 'train.mjs': TRAINABLE },
    spec: {
      trainable: { node: './train.mjs' },
      objectives: [{ metric: 'score', mode: 'max' }],
      parameters: [{ name: 'rate', float: { min: 0, max: 1 } }],
      search: { algorithm, seed: 3 },
      scheduler,
      budget: { trials: 8, parallel: 1, iterations: 8 },
      workers: { reuse: 'Process' },
    },
  });
  expect(trials.map(({ status }) => `${status.iteration}:${status.value.toFixed(4)}`).join(' ')).toBe(expected);
});
