import { expect, test } from 'vitest';
import { runLocal } from './harness.ts';

const NET = 'export class Net { step() { return { loss: 1 }; } }';

async function failedTrial(trainable, source) {
  const run = await runLocal({
    spec: { trainable, objectives: [{ metric: 'loss', mode: 'min' }], budget: { trials: 1, retries: 2 } },
    files: { 'train.mjs': source },
  });
  expect(run.code, run.stderr).toBe(1);
  return { ...run.trials[0], stderr: run.stderr };
}

test.each([
  ['a missing file', { node: 'absent.mjs' }, NET, 'LoadError', /no file .*absent\.mjs/],
  ['a missing package', { node: 'train.mjs' }, "import 'absent';", 'LoadError', /'absent' imported from .*train\.mjs/],
  ['a syntax error', { node: 'train.mjs' }, '\nconst = 1;', 'LoadError', /SyntaxError.*train\.mjs:2/s],
  ['a wrong class name', { node: 'train.mjs#Nett' }, NET, 'LoadError', /no export named Nett; it exports Net/],
  ['a missing interpreter', { node: 'train.mjs', interpreter: ['nodee'] }, NET, 'InterpreterMissing', /nodee/],
  ['a missing program', { command: ['./trian'] }, NET, 'InterpreterMissing', /\.\/trian/],
  ['a step with no result', { node: 'train.mjs' }, 'export default class { step() {} }', 'InvalidResult', /undefined/],
])('%s is named in the Trial, and not retried', async (_, trainable, source, reason, message) => {
  const { spec, status } = await failedTrial(trainable, source);
  expect(status).toMatchObject({ phase: 'Failed', reason, message: expect.stringMatching(message) });
  expect(spec.attempt).toBe(0);
});

test('an exception is retried, and then shown with its stack', async () => {
  const source = "export default class {\n  step() { throw new RangeError('no such layer'); }\n}";
  const { spec, status, stderr } = await failedTrial({ node: 'train.mjs' }, source);
  expect(status.message).toMatch(/RangeError: no such layer.*train\.mjs:2/s);
  expect(spec.attempt).toBe(2);
  expect(stderr).toContain('no such layer');
});
