import { expect, test } from 'vitest';
import { specSchema } from '../api/spec.ts';
import { Config } from './config.ts';
import { Engine } from './engine.ts';

const MINUTE = 60_000;
const PLAN = { role: 'trials', slots: 1, single: true, attempts: [{ trial: 0, attempt: 0 }] };
const EMPTY = {
  trial: 0,
  attempt: 0,
  iteration: 0,
  metrics: {},
  values: [null],
  curve: [],
  marks: [],
  checkpoints: [],
};

/** A new leader that finds one running trial on the worker `w`. Its writes succeed at once. */
function leader(fields = {}, stored = {}) {
  const objectives = [{ metric: 'score', mode: 'max' }];
  const spec = specSchema.parse({ trainable: { node: 't.js' }, objectives, ...fields });
  const search = { algorithm: 'random', seed: 1 };
  const status = { phase: 'Running', observedGeneration: 1, created: 1, conditions: [], search, ...stored };
  const experiment = { metadata: { name: 'e', uid: 'u', generation: 1 }, spec, status };
  const snapshot = { experiment, root: '/r', durable: true, freshSeed: 1, sources: [] };
  const engine = new Engine(snapshot);
  const plan = { ...PLAN, revision: new Config(snapshot).current.templateHash };
  engine.loadTrial({
    spec: { experiment: 'e', number: 0, attempt: 0, parameters: {} },
    status: { phase: 'Running', attempt: 0, iteration: 0, worker: 'w' },
  });
  engine.start([{ name: 'w', plan, started: true }], 0);
  const seen = { now: 0, status, trial: undefined, workers: [] };
  const answers = {
    saveStatus: ({ status }) => Object.assign(seen, { status }) && { type: 'statusSaved' },
    saveTrial: ({ status }) => Object.assign(seen, { trial: status }) && { type: 'trialSaved', trial: 0 },
    startWorker: ({ worker }) => void seen.workers.push(worker),
    stopWorker: ({ worker }) => ({ type: 'workerGone', worker }),
  };
  function tell(...inputs) {
    for (const input of inputs) engine.handle(input, seen.now);
    const next = engine.decide(seen.now).flatMap((command) => answers[command.type]?.(command) ?? []);
    if (next.length > 0) tell(...next);
  }
  let sequence = 0;
  const reportOf = (more) => ({ ...EMPTY, seconds: 1, stepSeconds: 0, sequence: ++sequence, ...more });
  const notify = (notice, worker = 'w') => tell({ type: 'notice', worker, notice });
  tell();
  return {
    seen,
    notify,
    hello: (more) => notify({ type: 'hello', reports: [reportOf(more)], draining: false }),
    report: (more) => notify({ type: 'report', report: reportOf(more) }),
    /** Decides only when the engine has asked for that. */
    wait(milliseconds) {
      const end = seen.now + milliseconds;
      for (; engine.wakeAt <= end; tell()) seen.now = engine.wakeAt;
      seen.now = end;
    },
  };
}

test('a silence holds across a restart of the operator, and clears when the step ends', () => {
  const { seen, hello, report, wait } = leader({}, { reason: 'LongSilence', message: 'quiet' });
  expect(seen.status).toMatchObject({ reason: 'LongSilence', message: 'quiet' });
  hello({ silence: 'quiet' });
  wait(MINUTE);
  expect([seen.status.reason, seen.trial.reason]).toEqual(['LongSilence', 'LongSilence']);
  report({ iteration: 1 });
  wait(MINUTE);
  expect([seen.status.reason, seen.trial.reason]).toEqual([undefined, undefined]);
});

test('suspend waits for a runner that keeps reporting, and not for one that never answers', () => {
  const { seen, hello, report, wait } = leader({ suspend: true });
  hello();
  for (let minute = 0; minute < 100; minute++) {
    wait(MINUTE);
    report();
  }
  wait(14 * MINUTE);
  expect(seen.status.phase).toBe('Running');
  wait(2 * MINUTE);
  expect([seen.status.phase, seen.trial.failures]).toEqual(['Suspended', undefined]);
});

test('a silent export stalls the experiment, which ends without the model if no answer ever comes', () => {
  const { seen, hello, notify, wait } = leader();
  const results = { iteration: 1, values: [1], checkpoints: [{ attempt: 0, iteration: 1, value: 1 }] };
  hello({ ...results, canExport: true, outcome: { kind: 'Completed', reason: 'Returned' } });
  notify({ type: 'hello', reports: [], draining: false, taskSilence: 'quiet' }, seen.workers[0]);
  wait(200 * MINUTE);
  expect(seen.status).toMatchObject({ phase: 'Running', reason: 'LongSilence' });
  wait(60 * MINUTE);
  expect(seen.status).toMatchObject({ phase: 'Succeeded', warnings: [{ reason: 'ExportFailed' }] });
});

test.each([
  [{}, {}, 'Failed'],
  [{ objectives: [] }, {}, 'Failed'],
  [{ objectives: [] }, { iteration: 1 }, 'Succeeded'],
  [{}, { iteration: 1, values: [1], curve: [[1, 1]] }, 'Succeeded'],
])('with %j, a trial that is out of time after %j has %s', (fields, results, phase) => {
  const { seen, hello, report } = leader(fields);
  hello(results);
  report({ outcome: { kind: 'Completed', reason: 'TrialDuration' } });
  expect(seen.trial.phase).toBe(phase);
});
