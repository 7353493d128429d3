import { expect, test } from 'vitest';
import { blankReport } from '../../trial-runner/runner/final-report.ts';
import { specSchema } from '../api/spec.ts';
import { Config } from './config.ts';
import { Engine } from './engine.ts';

// What the engine does when some of its workers cannot start, or do not answer.

const COMPLETED = { kind: 'Completed', reason: 'Returned' };
const UNSCHEDULABLE = { reason: 'Unschedulable', message: 'Insufficient nvidia.com/gpu' };

/** A new leader over trials with these statuses. Worker N was created with trial N, and is `started` or not. */
function leader(statuses, started, parallel = started.length) {
  const spec = specSchema.parse({
    trainable: { node: 't.js' },
    workers: { reuse: 'Pod' },
    budget: { trials: statuses.length, parallel },
  });
  const search = { algorithm: 'random', seed: 1 };
  const status = { phase: 'Running', observedGeneration: 1, created: statuses.length, conditions: [], search };
  const experiment = { metadata: { name: 'e', uid: 'u', generation: 1 }, spec, status };
  const snapshot = { experiment, root: '/r', durable: true, freshSeed: 1, sources: [] };
  const engine = new Engine(snapshot);
  for (const [number, fields] of statuses.entries()) {
    engine.loadTrial({
      spec: { experiment: 'e', number, attempt: 0, parameters: {} },
      status: { phase: 'Pending', attempt: 0, iteration: 0, ...fields },
    });
  }
  const plan = { role: 'trials', slots: 1, single: false, revision: new Config(snapshot).current.templateHash };
  engine.start(
    started.map((started, trial) => ({
      name: `w${trial}`,
      started,
      plan: { ...plan, attempts: [{ trial, attempt: 0 }] },
    })),
    0,
  );
  const seen = { now: 0, status, storesTrials: true, unanswered: [], assigned: [], stopped: [], events: [] };
  const assign = (worker, { trial, attempt }) => void seen.assigned.push(`${trial}/${attempt} on ${worker}`);
  const answers = {
    saveStatus: ({ status }) => Object.assign(seen, { status }) && { type: 'statusSaved' },
    saveTrial: ({ trial }) =>
      seen.storesTrials ? { type: 'trialSaved', trial } : void seen.unanswered.push({ type: 'trialSaved', trial }),
    startWorker: ({ boot }) => assign('a new worker', boot.assignments[0]),
    stopWorker: ({ worker }) => seen.stopped.push(worker) && { type: 'workerGone', worker },
    event: ({ cause }) => void seen.events.push(cause.message),
    send: ({ worker, order }) => (order.type === 'assign' ? assign(worker, order.assignment) : undefined),
  };
  function tell(...inputs) {
    for (const input of inputs) engine.handle(input, seen.now);
    const next = engine.decide(seen.now).flatMap((command) => answers[command.type]?.(command) ?? []);
    if (next.length > 0) tell(...next);
  }
  tell();
  return {
    seen,
    tell,
    /** The worker says that it has this attempt. */
    hello(worker, trial, attempt, outcome) {
      const reports = [{ ...blankReport(trial, attempt), sequence: outcome ? 2 : 1, outcome }];
      tell({ type: 'notice', worker, notice: { type: 'hello', reports, draining: false } });
    },
    wait(milliseconds) {
      const end = seen.now + milliseconds;
      for (; engine.wakeAt <= end; tell()) seen.now = engine.wakeAt;
      seen.now = end;
    },
  };
}

const runningOn = (worker) => ({ phase: 'Running', worker });

test('a trial whose pod cannot be scheduled takes a free worker at once, and starts when its new attempt is stored', () => {
  const { seen, tell, hello } = leader([runningOn('w0'), {}], [true, false]);
  hello('w0', 0, 0);
  tell({ type: 'workerState', worker: 'w1', cause: UNSCHEDULABLE });
  seen.storesTrials = false;
  hello('w0', 0, 0, COMPLETED);
  expect([seen.stopped, seen.assigned]).toEqual([['w1'], []]);
  seen.storesTrials = true;
  tell(...seen.unanswered);
  expect(seen.assigned).toEqual(['1/1 on w0']);
});

test.each([
  ['has trained before goes ahead of', 5, ['1/1 on w0', '2/0 on a new worker']],
  ['has not begun keeps that pod, and lets pass', 0, ['2/0 on w0']],
])('a trial whose pod cannot be scheduled and that %s the trials in the queue', (_, iteration, assigned) => {
  const { seen, tell, hello } = leader([runningOn('w0'), { iteration }, {}], [true, false]);
  tell({ type: 'workerState', worker: 'w1', cause: UNSCHEDULABLE });
  hello('w0', 0, 0, COMPLETED);
  expect(seen.assigned.toSorted()).toEqual(assigned);
});

test('a new leader waits 8 s for a silent worker, which keeps its trial and its slot', () => {
  const { seen, hello, wait } = leader([runningOn('w0'), runningOn('w1'), {}, {}], [true, true]);
  hello('w0', 0, 0, COMPLETED);
  wait(7999);
  expect(seen.assigned).toEqual([]);
  wait(1);
  expect(seen.assigned).toEqual(['2/1 on w0']);
  wait(60_000);
  hello('w1', 1, 0, COMPLETED);
  expect([seen.assigned.at(-1), seen.stopped]).toEqual(['3/0 on w1', []]);
});

test('an attempt that a silent worker may have is not started again, and that worker does not hold up the end', () => {
  const done = { phase: 'Succeeded', reason: 'Returned', iteration: 1 };
  const { seen, hello, wait } = leader([runningOn('w0'), done, {}, {}], [true, true]);
  hello('w0', 0, 0, COMPLETED);
  wait(8000);
  expect(seen.assigned).toEqual(['2/1 on w0']);
  hello('w0', 2, 1, COMPLETED);
  hello('w0', 3, 1, COMPLETED);
  wait(5000);
  expect([seen.status.phase, seen.stopped.toSorted()]).toEqual(['Succeeded', ['w0', 'w1']]);
});

test.each([
  ['has a trial', undefined, 'e-0 starts again: node a is lost'],
  ['is idle', COMPLETED, 'node a is lost'],
])('one Event names the lost node of a worker that %s', (_, outcome, message) => {
  const { seen, tell, hello } = leader([runningOn('w0'), runningOn('w1')], [true, true]);
  hello('w1', 1, 0);
  hello('w0', 0, 0, outcome);
  const cause = { reason: 'NodeLost', message: 'node a is lost' };
  tell({ type: 'workerEnded', worker: 'w0', reports: [], cause, crash: false });
  expect(seen.events.filter((text) => text.includes('lost'))).toEqual([message]);
});
