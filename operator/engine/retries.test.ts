import { expect, test } from 'vitest';
import { checkpointDir } from '../../trial-runner/protocol/layout.ts';
import { RETRY_ANNOTATION } from '../api/retry-requests.ts';
import { leaderOver, trialOf } from './fixtures/stored.ts';
import { withOneMoreCrash } from './life-cycle/crashes.ts';

const completionTime = new Date(1000).toISOString();
const failed = (number, more = {}) =>
  trialOf(number, { phase: 'Failed', reason: 'TrainableError', failures: 3, completionTime, ...more });
const succeeded = (number, more = {}) =>
  trialOf(number, { phase: 'Succeeded', reason: 'Done', value: 1, completionTime, ...more });
const retriedBy = ({ trials }) => [...trials.values()].filter(({ spec }) => spec.attempt > 0).map(({ trial }) => trial);
const edit = (leader, generation, change, ...more) =>
  leader.tell({ type: 'specChanged', spec: { ...leader.spec, ...change }, generation }, ...more);
const budget = { trials: 3 };
const revived = { status: { phase: 'Failed' }, generation: 2 };

test('retryFailed gives failed trials a new attempt and their retries, and one with no objective starts from 0', () => {
  const trials = [failed(0), failed(1, { reason: 'ObjectiveMissing' }), succeeded(2)];
  const leader = leaderOver({ budget: { ...budget, maxFailedTrials: 0 }, retryFailed: 1 }, trials, revived);
  const written = [...leader.trials.values()].map(({ status }) => [status.reason, status.iteration, status.failures]);
  expect(written).toEqual([
    ['Retried', 1, undefined],
    ['Retried', 0, undefined],
  ]);
  expect(leader.status.reason).toBeUndefined();
});

test('a retry of which only the spec was stored is completed, and not repeated', () => {
  const half = failed(0);
  half.spec.attempt = 1;
  const { spec, status } = leaderOver({ budget, retryFailed: 1 }, [half]).trials.get(0);
  expect([spec.attempt, status.phase, status.failures]).toEqual([1, 'Pending', undefined]);
});

test('thousands are retried in batches, and those that still wait do not fail the experiment', () => {
  const trials = Array.from({ length: 2000 }, (_, number) => failed(number));
  const leader = leaderOver({ budget: { trials: 2000, maxFailedTrials: 0 }, retryFailed: 1 }, trials, revived);
  leader.tell();
  expect([leader.status.trials.pending, leader.status.reason]).toEqual([2000, undefined]);
  expect(leader.largestBatch).toBeLessThan(300);
});

test('a raise for one trial leaves the others, and a raise after the counter was lowered counts', () => {
  const annotations = { [RETRY_ANNOTATION]: 'all=-1,1=1' };
  const leader = leaderOver({ budget, retryFailed: 1 }, [failed(0), failed(1), succeeded(2)], { annotations });
  expect(retriedBy(leader)).toEqual([1]);
  edit(leader, 2, { retryFailed: undefined });
  expect(retriedBy(leader)).toEqual([1]);
  const stored = [leader.trials.get(0), leader.trials.get(1), succeeded(2)];
  expect(retriedBy(leaderOver({ budget, retryFailed: 1 }, stored, { annotations }))).toEqual([0]);
});

test('an edit of the template retries what failed but not what diverged, and an edit of the budget retries nothing', () => {
  const leader = leaderOver({ budget }, [failed(0), failed(1, { reason: 'Diverged' }), succeeded(2)]);
  edit(leader, 2, { budget: { ...leader.spec.budget, parallel: 2 } });
  expect([retriedBy(leader), leader.status.phase]).toEqual([[], 'Succeeded']);
  edit(leader, 3, { template: { spec: {} } });
  expect(retriedBy(leader)).toEqual([0]);
});

test('a request waits while budget.duration is used up', () => {
  const fields = { budget: { ...budget, duration: '1h' }, retryFailed: 1 };
  const leader = leaderOver(fields, [failed(0), succeeded(1)], { status: { elapsedSeconds: 3600 } });
  expect([leader.status.reason, leader.status.trials.failed]).toEqual(['DurationReached', 1]);
  edit(leader, 2, { budget: { ...leader.spec.budget, duration: '2h' } });
  expect(retriedBy(leader)).toEqual([0]);
});

test.each([
  [2, undefined, ['ManyFailures']],
  [1, 'TooManyFailures', undefined],
])(
  'after five crashes at iteration 1, with one trial at iteration %i, the reason is %s',
  (iteration, reason, warned) => {
    const trials = [...[0, 1, 2, 3, 4].map((n) => failed(n)), trialOf(5, { phase: 'Pending', iteration })];
    const { status } = leaderOver({ budget: { trials: 9 } }, trials);
    expect([status.reason, status.warnings?.map((warning) => warning.reason)]).toEqual([reason, warned]);
  },
);

test.each([
  [{}, 23],
  [{ iterations: 1000 }, 100],
])('a trial that saves further before each crash, with the budget %j, may crash %i times', (limits, times) => {
  const spec = { budget: { retries: 2, ...limits } };
  let trial = trialOf(0, { crashes: { inARow: 0, iteration: 0 } });
  let crashed = 0;
  while (trial.status.crashes.inARow <= 2 && crashed < 100) {
    trial.status.checkpoints = [{ attempt: 0, iteration: ++crashed }];
    trial = trialOf(0, { crashes: withOneMoreCrash(trial, 'template', spec) });
  }
  expect(crashed).toBe(times);
});

const invalid = { type: 'stall', key: 'spec', cause: { reason: 'InvalidSpec', message: 'no image' }, blocks: true };
const warningsOf = ({ status }) => status.warnings?.map(({ reason }) => reason);

test('an invalid edit that prevents the export gives a warning, and its fix starts the export', () => {
  const checkpoint = checkpointDir('/r', { trial: 0, attempt: 0, iteration: 1 });
  const saved = { exportable: true, checkpoints: [{ attempt: 0, iteration: 1, value: 1 }], checkpoint };
  const leader = leaderOver({ budget: { trials: 1 } }, [succeeded(0, saved)], { first: [invalid] });
  expect(leader.status).toMatchObject({
    phase: 'Succeeded',
    warnings: [{ reason: 'ExportFailed', message: expect.stringContaining('InvalidSpec: no image') }],
  });
  edit(leader, 2, {}, { type: 'stall', key: 'spec' });
  expect([leader.started, warningsOf(leader)]).toEqual([['task'], undefined]);
});

test('an edit keeps what the trials have shown, and only a valid one removes a warning about the spec', () => {
  const warnings = ['ParameterMismatch', 'GridCutShort', 'IdleSlots'].map((reason) => ({ reason, message: 'old' }));
  const leader = leaderOver({ budget: { trials: 1 } }, [succeeded(0)], { status: { warnings } });
  edit(leader, 2, {}, invalid);
  expect(leader.status.warnings).toEqual([...warnings, invalid.cause]);
  const repeated = { reason: 'IdleSlots', message: 'new' };
  edit(leader, 3, {}, { type: 'warning', cause: repeated }, { type: 'stall', key: 'spec' });
  expect(leader.status.warnings).toEqual([warnings[0], repeated]);
});

test('a time stored by a clock that was an hour ahead does not extend budget.duration', () => {
  const status = { elapsedSeconds: 0, elapsedAt: new Date(3_600_000).toISOString() };
  const leader = leaderOver({ budget: { trials: 2, duration: '5s' } }, [succeeded(0)], { status });
  expect(leader.status.reason).toBe('DurationReached');
});
