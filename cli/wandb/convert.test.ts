// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is how W&B writes its macros
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../../e2e/local/harness.ts';
import { convertSweep } from './convert.ts';
import { readSweep } from './sweep-file.ts';

const HEAD = 'program: train.py\nmethod: random\nrun_cap: 5\nmetric: {name: acc, goal: maximize}\n';
const converted = (text) => convertSweep(readSweep(join(temporaryFolder({ 's.yaml': text }), 's.yaml')).sweep);
const withParameter = (written) => converted(`${HEAD}parameters:\n  x: ${written}\n`);

test.each([
  ['{min: 1, max: 4}', { int: { min: 1, max: 4 } }],
  ['{min: 1.0, max: 4}', { float: { min: 1, max: 4 } }],
  ['{min: "1e-4", max: 1e-1}', { float: { min: 0.0001, max: 0.1 } }],
  ['{distribution: log_uniform_values, min: 1e-4, max: 1}', { float: { min: 0.0001, max: 1, scale: 'log' } }],
  [
    '{distribution: log_uniform, min: -1, max: 0}',
    { float: { min: expect.closeTo(1 / Math.E, 12), max: 1, scale: 'log' } },
  ],
  ['{distribution: q_uniform, min: 30, max: 100, q: 8}', { int: { min: 32, max: 96, step: 8 } }],
  [
    '{distribution: q_log_uniform_values, min: 32, max: 256, q: 8}',
    { int: { min: 32, max: 256, step: 8, scale: 'log' } },
  ],
  ['{distribution: normal, mu: 2, sigma: 3}', { normal: { mean: 2, stddev: 3 } }],
  ['{values: [adam, y, null]}', { choice: ['adam', 'y', null] }],
  ['{values: [1, 0.5]}', { choice: [1, { $float: 0.5 }] }],
])('%s', (written, domain) => {
  expect(withParameter(written).experiment.spec.parameters).toEqual([{ name: 'x', ...domain }]);
});

test('the goal, the cap and early stopping are converted', () => {
  const stopping = 'early_terminate: {type: hyperband, max_iter: 27, s: 2}\nparameters: {x: {min: 0, max: 9}}';
  expect(converted(HEAD.replace('goal:', 'target: 0.9, goal:') + stopping).experiment.spec).toMatchObject({
    objectives: [{ metric: 'acc', mode: 'max', goal: 0.9 }],
    scheduler: { asha: { minIterations: 3, reductionFactor: 3 } },
    budget: { trials: 5 },
  });
});

test('bounds that were probably not meant as exponents are the first difference', () => {
  expect(withParameter('{distribution: log_uniform, min: 0.001, max: 0.1}').differences[0]).toMatch(
    /exponents.*_values/,
  );
});

test.each([
  [`${HEAD}parameters: {x: {distribution: beta}}`, /parameters\.x\.distribution: beta has no equivalent/],
  [`${HEAD}parameters: {x: {distribution: unifrom, min: 0, max: 1}}`, /did you mean "uniform"/],
  [`${HEAD}parameters: {x: {min: 2, max: 1}}`, /must not exceed/],
  [`${HEAD}parameters: {x: 3}`, /parameters\.x: must be a map/],
  [`${HEAD}parameters: {}\ncommand: ["\${envvar:PY}"]`, /command\[0\].*PY/],
  ['program: a.py\nmethod: bayes\nparameters: {}', /metric: is required/],
  ['program: a.py\nmethod: grid\nparameters: {x: {min: 0.1, max: 1}}', /parameters\.x/],
  [HEAD, /parameters: is required/],
])('refuses %j', (text, error) => {
  expect(converted(text).errors).toContainEqual(expect.stringMatching(error));
});
