import { expect, test } from 'vitest';
import { run } from './fixtures/run.ts';

const SCHEDULERS = [
  undefined,
  { auto: {} },
  { asha: {} },
  { asha: { mode: 'Pause' } },
  { hyperband: {} },
  { median: {} },
];
const sum = (values) => values.reduce((total, value) => total + value, 0);
const cases = SCHEDULERS.flatMap((scheduler) => [1, 4].map((parallel) => [scheduler, parallel]));

test.each(cases)('%j, %d at a time, stays inside totalIterations, and finishes a model', (scheduler, parallel) => {
  for (const totalIterations of [16, 25, 100]) {
    const { status, world, iterations } = run(scheduler, { iterations: 16, totalIterations, parallel });
    expect(status).toMatchObject({ phase: 'Succeeded', reason: 'BudgetReached' });
    expect(status.used.iterations).toBe(sum(iterations));
    expect(world.history.results.length).toBeLessThanOrEqual(totalIterations);
    expect(status.used.iterations).toBeGreaterThan(totalIterations - 16);
    expect(iterations).toContain(16);
  }
});

test.each(cases)('%j, %d at a time, stays inside gpuHours, and finishes a model', (scheduler, parallel) => {
  const timing = (stage) => ({ step: 36_000 })[stage];
  const { status, iterations } = run(scheduler, { iterations: 16, gpuHours: 1, parallel }, {}, timing);
  expect(status).toMatchObject({ phase: 'Succeeded', reason: 'BudgetReached' });
  expect(status.used.gpuHours).toBeLessThanOrEqual(1);
  expect(status.used.gpuHours).toBeGreaterThan(0.6);
  expect(status.used.gpuHours).toBeCloseTo(sum(iterations) / 100, 2);
  expect(iterations).toContain(16);
});

test('a trial does not hold its slot at a rung for trials that the budget cannot start beside it', () => {
  const { status } = run(
    { hyperband: {} },
    { iterations: 9, totalIterations: 100, parallel: 2 },
    { workers: { reuse: 'Pod' } },
    (stage) => ({ step: 10 })[stage],
  );
  expect(status.elapsedSeconds).toBeLessThan(30);
});

test('trials that share a worker share its GPU hours', () => {
  const timing = (stage) => ({ step: 36_000 })[stage];
  const finished = (trialsPerPod) =>
    run(undefined, { iterations: 9, gpuHours: 0.5, parallel: 2 }, { workers: { trialsPerPod } }, timing).status.trials
      .succeeded;
  expect([finished(1), finished(2)]).toEqual([5, 11]);
});

test('hours that cannot finish one trial end with a warning', () => {
  const { status } = run(undefined, { iterations: 16, gpuHours: 0.05 }, {}, (stage) => ({ step: 36_000 })[stage]);
  expect(status.warnings.map(({ reason }) => reason)).toContain('NoFinishedModel');
});

test('a population that the budget cannot finish still finishes a member', () => {
  const { status, iterations } = run({ pbt: { interval: 2 } }, { trials: 4, iterations: 10, totalIterations: 26 });
  expect(status.used.iterations).toBeLessThanOrEqual(26);
  expect(iterations).toContain(10);
});
