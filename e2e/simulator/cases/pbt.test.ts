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
