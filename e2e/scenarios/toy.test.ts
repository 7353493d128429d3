import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../../scripts/paths.ts';
import { noPods, resultsOf, test } from './fixtures/kit.ts';

const read = (file) => readFileSync(join(ROOT, 'examples/toy', file), 'utf8');

async function runExample(s, file, changes = {}) {
  const { template, storage, ...spec } = parse(read(file)).spec;
  await s.submit(
    'toy',
    { ...spec, ...(!storage && { storage: undefined }), ...changes },
    { 'toy.mjs': read('toy.mjs') },
  );
  return s.waitFor('toy', 'Complete');
}

/** Each child's first step is its donor's a and b, shrunk by the child's own new h. */
function expectInheritance(s, experiment, trials) {
  const results = new Map(
    trials.map(({ metadata, spec }) => [metadata.name, resultsOf(s, experiment, spec.number).flat()]),
  );
  const at = (trial, iteration) => results.get(trial).findLast((result) => result.iteration === iteration).metrics;
  let exploits = 0;
  for (const { metadata, status } of trials) {
    for (const { donor, donorIteration, parameters } of status.exploits ?? []) {
      const [before, after] = [at(donor, donorIteration), at(metadata.name, donorIteration + 1)];
      expect(after.a).toBe(before.a * (1 - 0.1 * parameters.h0));
      expect(after.b).toBe(before.b * (1 - 0.1 * parameters.h1));
      exploits++;
    }
  }
  expect(exploits).toBeGreaterThan(0);
  expect(experiment.status.exploits).toBe(exploits);
}

describe.concurrent("PBT's toy problem", () => {
  test('stalls at 0.39 without PBT, and needs no volume', async ({ s }) => {
    const { status } = await runExample(s, 'fixed.yaml');
    expect(status.best.value).toBeCloseTo(0.39, 3);
    expect(await s.kubectl('get', 'experiments')).toMatch(/toy\s+Succeeded.*0\.3[89]/);
    await noPods(s, 'toy');
  });

  test('scheduler.auto pauses and resumes trials, and counts the GPU time of their pods', async ({ s }) => {
    const { status } = await runExample(s, 'experiment.yaml', {
      parameters: ['h0', 'h1'].map((name) => ({ name, float: { min: 0, max: 1 }, default: 0.1 })),
      search: { seed: 1 },
      scheduler: { auto: {} },
      budget: { iterations: 8, totalIterations: 32, gpuHours: 1, parallel: 1 },
      workers: { reuse: 'Pod' },
    });
    const trials = await s.trials('toy');
    expect(status.reason).toBe('BudgetReached');
    expect(status.used.iterations).toBeLessThanOrEqual(32);
    expect(status.used.gpuHours).toBeCloseTo(status.used.slotSeconds / 3600, 9);
    expect(status.defaults.gain).toBeGreaterThan(0);
    expect(trials.some(({ spec, status }) => spec.attempt > 0 && status.iteration === 8)).toBe(true);
    expect(trials.some(({ status }) => status.message?.includes('It was predicted to end at'))).toBe(true);
  });

  test('reaches the optimum with PBT', async ({ s }) => {
    const experiment = await runExample(s, 'experiment.yaml');
    expect(experiment.status.best.value).toBeGreaterThanOrEqual(1.19);
    expectInheritance(s, experiment, await s.trials('toy'));
    const labels = `{namespace="${s.namespace}",experiment="toy"}`;
    await s.until('the best value in Prometheus', async () =>
      (await s.prometheus(`tunelet_experiment_best_value${labels}`)).some(
        ({ value }) => value === experiment.status.best.value,
      ),
    );
    // That scrape may have come while the other member had just been replaced, and had no value.
    await s.until(
      'both members in the leaderboard',
      async () => (await s.prometheus(`tunelet_experiment_leaderboard_value${labels}`)).length === 2,
    );
  });

  test.for([
    ['Never', (pods) => pods > 2],
    // A pod that is slow to start may be replaced, so there can be a third.
    ['Pod', (pods, attempts) => pods < attempts],
  ])('with reuse %s, an exploit replaces what that mode says', async ([reuse, isRight], { s }) => {
    const pods = new Set();
    await s.watch(
      'pods',
      (_, { metadata }) => metadata.labels['tunelet.dev/role'] === 'trials' && pods.add(metadata.uid),
    );
    const budget = { trials: 2, parallel: 2, iterations: 12 };
    const experiment = await runExample(s, 'experiment.yaml', { workers: { reuse }, budget });
    const trials = await s.trials('toy');
    expectInheritance(s, experiment, trials);
    const attempts = trials.reduce((sum, { spec }) => sum + spec.attempt + 1, 0);
    expect(pods.size, `${attempts} attempts`).toSatisfy((count) => isRight(count, attempts));
  });
});
