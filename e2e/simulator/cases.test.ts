import { expect, test } from 'vitest';
import { specSchema } from '../../operator/api/spec.ts';
import { simulate } from './simulate.ts';

// The real engine and schedulers on undisturbed runs. A rate above 0.95 diverges.

function run(scheduler, budget, more = {}) {
  const spec = specSchema.parse({
    trainable: { node: 'train.js' },
    objectives: [{ metric: 'score', mode: 'max' }],
    parameters: [{ name: 'rate', float: { min: 0, max: 0.9 } }],
    search: { algorithm: 'random', seed: 1 },
    scheduler,
    budget,
    ...more,
  });
  const world = simulate(spec, 1, 'none');
  const trials = [...world.trials.values()].sort((a, b) => a.spec.number - b.spec.number);
  return { world, status: world.experiment.status, trials, iterations: trials.map((trial) => trial.status.iteration) };
}

const rates = (...values) => ({
  parameters: [{ name: 'rate', float: { min: 0, max: 1 } }],
  search: { algorithm: 'random', seed: 1, initial: values.map((rate) => ({ rate })) },
});
const tally = (values) =>
  Object.fromEntries(Object.entries(Object.groupBy(values, String)).map(([key, all]) => [key, all.length]));

test.each([true, false])('a population of 8 in 2 slots takes turns (synchronous: %s)', (synchronous) => {
  const { trials, iterations, status } = run(
    { pbt: { interval: 2, synchronous } },
    { trials: 8, parallel: 2, iterations: 10 },
  );
  expect(iterations).toEqual(Array(8).fill(10));
  expect(status.exploits).toBeGreaterThan(2);
  const lastStart = Math.max(...trials.map((trial) => Date.parse(trial.status.startTime)));
  expect(Math.min(...trials.map((trial) => Date.parse(trial.status.completionTime)))).toBeGreaterThan(lastStart);
});

test('a population with a slot each restarts only for exploits', () => {
  const { trials, status } = run({ pbt: { interval: 2 } }, { trials: 4, iterations: 20 });
  expect(status.exploits).toBeGreaterThan(0);
  expect(trials.map((trial) => trial.spec.attempt)).toEqual(trials.map((trial) => trial.status.exploitCount ?? 0));
});

test.each([
  ['quantile 0', { interval: 1, quantile: 0 }, 4],
  ['a population of 1', { interval: 1, quantile: 0.5 }, 1],
])('%s makes no exploit', (_, pbt, trials) => {
  expect(run({ pbt }, { trials, iterations: 6 }).status).toMatchObject({ phase: 'Succeeded', exploits: undefined });
});

test('the barrier opens with burnIn over interval, and exploits start after it', () => {
  const { trials } = run(
    { pbt: { interval: 2, burnIn: 5, synchronous: true } },
    { trials: 4, parallel: 2, iterations: 9 },
  );
  expect(
    trials
      .flatMap((trial) => trial.status.exploits ?? [])
      .map((exploit) => exploit.iteration)
      .sort(),
  ).toEqual([6, 8]);
});

test.each([true, false])('a population that all diverges fails, and does not hang (synchronous: %s)', (synchronous) => {
  const { status } = run({ pbt: { interval: 2, synchronous } }, { trials: 2, iterations: 6 }, rates(1, 0.99));
  expect(status).toMatchObject({ phase: 'Failed', reason: 'NoResult', trials: { failed: 2 } });
});

test('a diverged member waits for a donor, and is the first to be replaced', () => {
  const more = rates(1, 0.1, 0.2, 0.3);
  const { trials } = run({ pbt: { interval: 2, resample: 0 } }, { trials: 4, parallel: 1, iterations: 6 }, more);
  expect(trials[0].status).toMatchObject({
    phase: 'Succeeded',
    exploits: expect.arrayContaining([expect.objectContaining({ iteration: 1 })]),
  });
});

test('a long run keeps only the latest exploits and checkpoints', () => {
  const pbt = { interval: 1, quantile: 0.5, synchronous: true };
  const { world, trials, status } = run(
    { pbt },
    { trials: 2, iterations: 150 },
    { checkpoints: { keep: 2, keepBest: false } },
  );
  expect(status.exploits).toBe(149);
  const busiest = trials.toSorted((a, b) => b.status.exploitCount - a.status.exploitCount)[0];
  expect([busiest.status.exploits.length, busiest.status.marks.length, world.checkpoints.size]).toEqual([32, 32, 4]);
});

test('keep 0 prunes nothing', () => {
  expect(
    run(undefined, { trials: 1, iterations: 50 }, { checkpoints: { every: 1, keep: 0 } }).world.checkpoints.size,
  ).toBe(50);
});

test("hyperband's brackets follow the paper's table for R = 27", () => {
  const { iterations } = run({ hyperband: {} }, { trials: 49, parallel: 2, iterations: 27 });
  expect(tally(iterations.slice(0, 27))).toEqual({ 1: 18, 3: 6, 9: 2, 27: 1 });
  expect(tally(iterations.slice(27, 39))).toEqual({ 3: 8, 9: 3, 27: 1 });
  expect(tally(iterations.slice(39, 45))).toEqual({ 9: 4, 27: 2 });
  expect(tally(iterations.slice(45))).toEqual({ 27: 4 });
});

test('pausing asha trains one model in full even when no rung fills', () => {
  expect(tally(run({ asha: { mode: 'Pause' } }, { trials: 3, iterations: 20 }).iterations)).toEqual({ 1: 2, 20: 1 });
});

// In the first iteration the score is sin(3 * rate + 0.3), which is highest at a rate of 0.42.
test('asha stops a trial below the top share of its rung, and a diverged trial passes none', () => {
  const { trials } = run({ asha: { reductionFactor: 2 } }, { trials: 4, iterations: 2 }, rates(1, 0.2, 0, 0.42));
  expect(trials.map(({ status }) => status.reason)).toEqual([
    'Diverged',
    'IterationsReached',
    'Outperformed',
    'IterationsReached',
  ]);
});

test('median waits for minTrials others, and follows mode min', () => {
  const more = { ...rates(0.1, 0.42, 0.3, 0), objectives: [{ metric: 'score', mode: 'min' }] };
  expect(run({ median: { minTrials: 2 } }, { trials: 4, iterations: 2 }, more).iterations).toEqual([2, 2, 1, 2]);
});

test('no object grows with the number of trials', () => {
  const largest = (trials) => {
    const { world } = run(
      undefined,
      { trials, parallel: 4, iterations: 1 },
      { workers: { reuse: 'Process' }, checkpoints: { atEnd: false } },
    );
    return Math.max(...[world.experiment, ...world.trials.values()].map((object) => JSON.stringify(object).length));
  };
  expect(largest(15_000)).toBeLessThan(largest(15) * 1.05);
});
