import { expect, test } from 'vitest';
import { run } from './fixtures/run.ts';

const FORECAST = /^At iteration \d+, its score was \S+ It was predicted to end at \S+ \(90% range: \S+ to \S+\)\./;
const budget = { iterations: 16, totalIterations: 100, parallel: 1 };
const stoppedOf = ({ trials }) => trials.filter(({ status }) => status.reason === 'Outperformed');

test('it tries more configurations than the budget could finish, and says what it predicted for each that it stops', () => {
  const result = run({ auto: {} }, budget);
  expect(result.trials.length).toBeGreaterThan(10);
  expect(stoppedOf(result).length).toBeGreaterThan(5);
  for (const { status } of stoppedOf(result)) expect(status.message).toMatch(FORECAST);
});

test('a trainable that cannot save is only stopped, and never starts again', () => {
  const result = run({ auto: {} }, budget, { trainable: { command: ['train'] }, config: { kind: 'plain' } });
  expect(result.trials.map(({ spec }) => spec.attempt)).toEqual(result.trials.map(() => 0));
  expect(stoppedOf(result).length).toBeGreaterThan(0);
  expect(result.iterations).toContain(16);
});

test('no trial is stopped before minIterations', () => {
  const result = run({ auto: { minIterations: 5 } }, budget);
  expect(Math.min(...stoppedOf(result).map(({ status }) => status.iteration))).toBe(5);
});

test('with a number of trials, it starts them all and finishes some', () => {
  const { status, iterations } = run({ auto: {} }, { trials: 20, iterations: 16, parallel: 2 });
  expect([status.reason, iterations.length]).toEqual(['TrialsFinished', 20]);
  expect(iterations).toContain(16);
});

test('it restarts trials less often where a restart is slow', () => {
  const restarts = (podStart) => {
    const timing = (stage) => ({ step: 1000, podStart })[stage];
    const { trials } = run({ auto: {} }, { ...budget, totalIterations: 200 }, {}, timing);
    return trials.reduce((sum, { spec }) => sum + spec.attempt, 0);
  };
  expect(restarts(60_000)).toBeLessThan(restarts(100) / 2);
});

test.each([{ auto: {} }, { asha: {} }, { hyperband: {} }])('%j trains the defaults to their end', (scheduler) => {
  const parameters = [{ name: 'rate', float: { min: 0, max: 0.9 }, default: 0.9 }];
  const { trials, status } = run(scheduler, { trials: 12, iterations: 9, parallel: 4 }, { parameters });
  expect([trials[0].spec.parameters, trials[0].status.iteration]).toEqual([{ rate: 0.9 }, 9]);
  const { value } = trials[0].status;
  expect(status.defaults).toEqual({ trial: 'sim-0', value, gain: status.best.value - value });
});
