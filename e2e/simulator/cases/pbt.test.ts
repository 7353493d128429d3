import { expect, test } from 'vitest';
import { rates, run } from './fixtures/run.ts';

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

test.each([
  ['Process', true, 0.97],
  ['Pod', true, 0.97],
  ['Pod', false, 0.97],
  // Each turn costs the start of a pod.
  ['Never', true, 0.9],
])('4 members share 2 GPUs, which are rarely idle (reuse: %s, synchronous: %s)', (reuse, synchronous, share) => {
  const timing = (stage) => ({ step: 2000, podStart: 1500 })[stage];
  const budget = { trials: 4, parallel: 4, iterations: 80 };
  const { world, iterations } = run({ pbt: { interval: 8, synchronous } }, budget, { workers: { reuse } }, timing, 2);
  const ends = world.history.results.map(({ time }) => time);
  expect(iterations).toEqual(Array(4).fill(80));
  // Without a barrier, one member may train alone at the end.
  const counted = synchronous ? ends : ends.slice(0, -16);
  expect((2000 * counted.length) / (2 * (counted.at(-1) - counted[0] + 2000))).toBeGreaterThan(share);
});

test('a population with a slot each restarts only for exploits', () => {
  const { trials, status } = run({ pbt: { interval: 2 } }, { trials: 4, iterations: 20 });
  expect(status.exploits).toBeGreaterThan(0);
  expect(trials.map((trial) => trial.spec.attempt)).toEqual(trials.map((trial) => trial.status.exploitCount ?? 0));
});

test.each([
  ['quantile 0', { interval: 1, quantile: 0 }, 4],
  ['a population of 1', { interval: 1, quantile: 0.5 }, 1],
])('%s gives no exploit', (_, pbt, trials) => {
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

test.each([true, false])('a member that keeps crashing gets a donor (synchronous: %s)', (synchronous) => {
  const more = { ...rates(0.7, 0.1, 0.2, 0.3), config: { fails: true } };
  const { trials, iterations } = run(
    { pbt: { interval: 2, synchronous, resample: 0 } },
    { trials: 4, iterations: 6 },
    more,
  );
  expect(iterations).toEqual([6, 6, 6, 6]);
  expect(trials[0].status).toMatchObject({ phase: 'Succeeded', failures: 3 });
  expect(trials[0].spec.parameters.rate).not.toBe(0.7);
});

test.each([true, false])('a population that all crashes fails with the crash (synchronous: %s)', (synchronous) => {
  const more = { ...rates(0.7, 0.71), config: { fails: true } };
  const { status } = run({ pbt: { interval: 2, synchronous } }, { trials: 2, iterations: 6 }, more);
  expect(status).toMatchObject({ reason: 'NoResult', message: expect.stringContaining('TrainableError') });
});

test('with intervalGrowth, members are compared ever more rarely', () => {
  const pbt = { interval: 2, intervalGrowth: 2, quantile: 0.5, synchronous: true };
  const { trials } = run({ pbt }, { trials: 4, iterations: 32 });
  const points = trials.flatMap(({ status }) => status.exploits ?? []).map(({ iteration }) => iteration);
  expect([...new Set(points)].sort((a, b) => a - b)).toEqual([2, 6, 14, 30]);
});
