import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runLocal, startLocal, temporaryFolder, tunelet } from './harness.ts';

// The worst trial cannot finish a save until the test creates the file RELEASE.
const trainable = `
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
export default class {
  setup({ quality }) { this.quality = quality; }
  step() { return { score: this.quality }; }
  async saveCheckpoint() {
    while (this.quality === 1 && !existsSync(process.env.RELEASE)) await sleep(20);
    return {};
  }
  loadCheckpoint() {}
}`;

test('a rung waits for a trial that has reported its result but is still saving, and a stopped trial says why', async () => {
  const release = join(temporaryFolder(), 'release');
  const run = startLocal({
    files: { 'train.mjs': trainable },
    env: { RELEASE: release },
    spec: {
      trainable: { node: 'train.mjs' },
      objectives: [{ metric: 'score', mode: 'max' }],
      parameters: [{ name: 'quality', int: { min: 1, max: 4 } }],
      search: { algorithm: 'random', initial: [4, 3, 2, 1].map((quality) => ({ quality })) },
      scheduler: { hyperband: { reductionFactor: 2 } },
      budget: { trials: 4, parallel: 4, iterations: 4 },
    },
  });
  // Three trials are at the first rung. Ranking only those would promote one trial, and not two.
  await run.until(
    ({ trials }) =>
      trials[3]?.status?.iteration === 1 && trials.slice(0, 3).every(({ status }) => status?.marks?.length),
  );
  writeFileSync(release, '');

  const { code, stderr, trials, dir } = await run.done;
  expect(code, stderr).toBe(0);
  expect(trials.map(({ status }) => [status.phase, status.iteration])).toEqual([
    ['Succeeded', 4],
    ['Stopped', 2],
    ['Stopped', 1],
    ['Stopped', 1],
  ]);

  const { message } = trials[2].status;
  expect(message).toMatch(/\b3 of 4\b/);
  expect(stderr).toContain(message);
  expect((await tunelet(['results', dir])).stdout).toContain(message);
});

test('raising the iterations of a run whose status has no initialIterations keeps its brackets', async () => {
  const launch = (iterations) => ({
    files: { 'train.mjs': trainable },
    spec: {
      trainable: { node: 'train.mjs' },
      objectives: [{ metric: 'score', mode: 'max' }],
      parameters: [{ name: 'quality', choice: [9, 8, 7, 6, 5, 4, 3, 2] }],
      search: { algorithm: 'random', initial: [9, 8, 7, 6, 5, 4, 3, 2].map((quality) => ({ quality })) },
      scheduler: { hyperband: { reductionFactor: 2 } },
      budget: { trials: 8, parallel: 2, iterations },
      workers: { reuse: 'Pod' },
    },
  });
  const iterationsOf = ({ trials }) => trials.map(({ status }) => status.iteration);
  const first = await runLocal(launch(4));
  expect(iterationsOf(first)).toEqual([4, 2, 1, 1, 4, 2, 2, 4]);
  const file = join(first.dir, 'experiment.json');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/"initialIterations": 4,/, ''));
  expect(iterationsOf(await runLocal({ ...launch(16), home: first.home }))).toEqual([16, 2, 1, 1, 16, 2, 2, 16]);
});
