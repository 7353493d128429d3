import { expect, test } from 'vitest';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { runLocal } from './harness.ts';

const stepping = (body) => `class T:\n    def step(self):\n        ${body}\n`;

async function failedTrial(source, trainable = {}) {
  const run = await runLocal({
    files: { 'train.py': source },
    spec: {
      trainable: { python: 'train.py:T', interpreter: [pythonEnvironment('oldest')], ...trainable },
      budget: { trials: 1, iterations: 2, retries: 2 },
    },
  });
  expect(run.code, run.stderr).toBe(1);
  expect(run.trials[0].status.phase).toBe('Failed');
  return run.trials[0];
}

test.each([
  ['a missing module', 'import absent', {}, 'LoadError', /No module named 'absent'.*train\.py", line 1/s],
  ['a module missing in a step', stepping('import absent'), {}, 'LoadError', /'absent'.*line 3, in step/s],
  ['a syntax error', 'def broken(:', {}, 'LoadError', /SyntaxError.*train\.py", line 1\n.*def broken\(:/s],
  ['a wrong name', stepping('pass'), { python: 'train.py:Tee' }, 'LoadError', /has no Tee; it defines T.*Traceback/s],
  ['a step that returns nothing', stepping('pass'), {}, 'InvalidResult', /step\(\) gave None.*Traceback/s],
  ['a missing interpreter', '', { interpreter: ['python2.1'] }, 'InterpreterMissing', /python2\.1/],
])('%s fails at once, with its cause', async (_what, source, trainable, reason, message) => {
  const trial = await failedTrial(source, trainable);
  expect(trial.status).toMatchObject({ reason, message: expect.stringMatching(message) });
  expect(trial.spec.attempt).toBe(0);
});

test('any other exception is retried', async () => {
  const trial = await failedTrial(stepping('raise ValueError("no such layer")'));
  expect(trial.status.reason).toBe('TrainableError');
  expect(trial.status.message).toMatch(/ValueError: no such layer.*line 3, in step/s);
  expect(trial.spec.attempt).toBe(2);
});
