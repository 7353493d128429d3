import { expect, test } from 'vitest';
import { seeded, shuffled } from '../search/random-source.ts';
import { leaderOver, trialOf } from './fixtures/stored.ts';

// What a new leader makes of stored Trials.

const at = (second) => new Date(1000 * second).toISOString();
const failed = (number, reason = 'TrainableError') =>
  trialOf(number, { phase: 'Failed', reason, failures: 3, completionTime: at(number + 1) });
const succeeded = (number, more) =>
  trialOf(number, {
    phase: 'Succeeded',
    reason: 'IterationsReached',
    value: number,
    completionTime: at(number + 1),
    ...more,
  });
const many = (count, make) => Array.from({ length: count }, (_, number) => make(number));

test.each([
  ['five failures and no success', 'FFFFF', 'TooManyFailures'],
  ['five crashes after a success, which may be one corner of the space', 'SFFFFF', undefined],
  ['fifty crashes after a success', `S${'F'.repeat(50)}`, 'TooManyFailures'],
  ['five failures to load after the last success', 'SLLLLL', 'TooManyFailures'],
  ['a success between the failures', 'LLLSLLL', undefined],
  ['a divergence, which does not count', 'FFFFD', undefined],
])('consecutive failures are counted by time, in whichever order the Trials are loaded: %s', (_, history, reason) => {
  const makers = {
    S: succeeded,
    F: failed,
    L: (number) => failed(number, 'LoadError'),
    D: (number) => failed(number, 'Diverged'),
  };
  const trials = [...history].map((letter, number) => makers[letter](number));
  for (let seed = 0; seed < 10; seed++) {
    expect(leaderOver({ budget: { trials: 99 } }, shuffled(trials, seeded(seed))).status.reason).toBe(reason);
  }
});

test('a raised budget resumes thousands of packed trials in batches, and they keep all their fields', () => {
  const more = (number) => ({
    metrics: { loss: number / 3 },
    curve: [[1, number]],
    checkpoints: [{ attempt: 0, iteration: 1 }],
  });
  const trials = many(3000, (number) => succeeded(number, more(number)));
  const leader = leaderOver({ budget: { trials: 3000, iterations: 1 } }, trials);
  expect([leader.status.phase, leader.status.best.trial, leader.trials.size]).toEqual(['Succeeded', 'e-2999', 0]);

  leader.tell({
    type: 'specChanged',
    spec: { ...leader.spec, budget: { ...leader.spec.budget, iterations: 2 } },
    generation: 2,
  });
  leader.tell();
  expect(leader.status.trials).toMatchObject({ pending: 1, paused: 2999, succeeded: 0 });
  expect(leader.trials.get(7).status).toMatchObject({ reason: 'BudgetRaised', value: 7, ...more(7) });
  expect(leader.largestBatch).toBeLessThan(300);
});

test('deleting the best of many trials makes the next one the best', () => {
  const leader = leaderOver(
    { budget: { trials: 1000 } },
    many(1000, (number) => succeeded(number, { value: -number })),
  );
  leader.tell({ type: 'trialDeleted', trial: 0 });
  expect(leader.status).toMatchObject({ best: { trial: 'e-1', value: -1 }, trials: { succeeded: 999, stopped: 1 } });
});

test('an edit of only the time to live leaves a failed experiment as it is, and any other edit resumes it', () => {
  const leader = leaderOver(
    { budget: { trials: 20 } },
    many(5, (number) => failed(number)),
  );
  const { completionTime } = leader.status;
  leader.tell({ type: 'specChanged', spec: { ...leader.spec, ttlSecondsAfterFinished: 9 }, generation: 2 });
  expect(leader.status).toMatchObject({ phase: 'Failed', observedGeneration: 2, completionTime });
  leader.tell({ type: 'specChanged', spec: { ...leader.spec, template: { spec: {} } }, generation: 3 });
  expect(leader.status).toMatchObject({ phase: 'Pending', failuresForgiven: 5 });
});

test.each([
  ['failed', failed(1), 'Trials that trained to their end: 0. Trials that failed: 1.'],
  [
    'ended worse',
    succeeded(1, { value: 1, iteration: 9 }),
    'Trials that trained to their end: 1. Trials that failed: 0.',
  ],
  ['ended better', succeeded(1, { value: 9, iteration: 9 }), undefined],
])('a best trial that was stopped early gets a warning: the promoted trial has %s', (_, promoted, counts) => {
  const trials = [trialOf(0, { phase: 'Stopped', reason: 'Outperformed', value: 5 }), promoted];
  const { status } = leaderOver({ scheduler: { asha: {} }, budget: { trials: 2, iterations: 9 } }, trials);
  const message = `The best value is from e-0, which the scheduler stopped at iteration 1. ${counts}`;
  expect([status.phase, status.warnings]).toEqual(['Succeeded', counts && [{ reason: 'BestStoppedEarly', message }]]);
});
