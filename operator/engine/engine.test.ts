import { expect, test } from 'vitest';
import { specSchema } from '../api/spec.ts';
import { Engine } from './engine.ts';

// The simulator in e2e/simulator covers the engine as a whole. These are the rules that it cannot see.

/** One trial whose writes all succeed at once, and whose workers do only what the test says. */
function drive(more = {}) {
  const spec = specSchema.parse({ trainable: { node: 't.js' }, budget: { retries: 0 }, ...more });
  const experiment = { metadata: { name: 'e', uid: 'u', generation: 1 }, spec };
  const snapshot = { experiment, root: '/r', durable: true, freshSeed: 1, sources: [] };
  const engine = new Engine(snapshot);
  engine.start([], 0);
  const seen = { now: 0, workers: [], status: undefined, trial: undefined };
  const answers = {
    saveStatus: ({ status }) => Object.assign(seen, { status }) && { type: 'statusSaved' },
    saveTrial: ({ status }) => Object.assign(seen, { trial: status }) && { type: 'trialSaved', trial: 0 },
    suggest: ({ id }) => ({ type: 'suggested', id, answer: {} }),
    startWorker: ({ worker }) => void seen.workers.push(worker),
    stopWorker: ({ worker }) => ({ type: 'workerGone', worker }),
  };
  function tell(...inputs) {
    for (const input of inputs) engine.handle(input, seen.now);
    const next = engine.decide(seen.now).flatMap((command) => answers[command.type]?.(command) ?? []);
    if (next.length > 0) tell(...next);
  }
  function end(outcome) {
    const report = {
      trial: 0,
      attempt: seen.workers.length - 1,
      sequence: 1,
      iteration: 0,
      metrics: {},
      checkpoints: [],
      seconds: 1,
      stepSeconds: 1,
      outcome,
    };
    tell({
      type: 'notice',
      worker: seen.workers.at(-1),
      notice: { type: 'hello', reports: [report], draining: false },
    });
  }
  tell();
  return { spec, seen, tell, end };
}

test('a full volume stalls the experiment and uses no retry, and the tries grow rare', () => {
  const { seen, tell, end } = drive();
  for (const wait of [15_000, 30_000, 60_000]) {
    const tries = seen.workers.length;
    end({ kind: 'Crashed', reason: 'VolumeFull', message: 'no space' });
    expect(seen.status).toMatchObject({ phase: 'Running', reason: 'VolumeFull' });
    seen.now += wait - 1;
    tell();
    expect(seen.workers).toHaveLength(tries);
    seen.now++;
    tell();
    expect(seen.workers).toHaveLength(tries + 1);
  }
  end({ kind: 'Completed', reason: 'Returned' });
  expect([seen.status.phase, seen.trial.failures]).toEqual(['Succeeded', undefined]);
});

test('after any number of template edits, the cause shown is that of the live pod', () => {
  const { spec, seen, tell } = drive();
  for (let generation = 2; generation < 8; generation++) {
    tell({ type: 'specChanged', spec: { ...spec, template: { spec: { generation } } }, generation });
    expect([seen.workers.length, seen.status.reason]).toEqual([generation, undefined]);
    tell({ type: 'workerState', worker: seen.workers.at(-1), cause: { reason: 'ImageUnavailable', message: 'no' } });
    expect(seen.status.reason).toBe('ImageUnavailable');
  }
});
