import { expect, it } from 'vitest';
import { API_VERSION } from '../operator/api/names.ts';
import { fileWith, invoke } from './fixtures/scratch.ts';
import { register } from './validate.ts';

const validate = (spec, ...options) => {
  const file = {
    apiVersion: API_VERSION,
    kind: 'Experiment',
    metadata: { name: 'a' },
    spec: { trainable: { node: 'a.js' }, ...spec },
  };
  return invoke(register, 'validate', fileWith(JSON.stringify(file)), ...options);
};
const parameters = [
  { name: 'optimizer/lr', float: { min: 0.5, max: 1, step: 0.5 } },
  { name: 'act', choice: ['relu', 'gelu'] },
];

it("counts a grid's trials, and shows configs as the trainable gets them", async () => {
  const { stdout } = await validate({ config: { optimizer: { name: 'sgd' } }, parameters });
  expect(stdout.split('\n')).toEqual([
    'a is valid: 4 trials, grid search',
    'The first configs:',
    '  {"optimizer":{"name":"sgd","lr":0.5},"act":"relu"}',
    '  {"optimizer":{"name":"sgd","lr":0.5},"act":"gelu"}',
    '  {"optimizer":{"name":"sgd","lr":1.0},"act":"relu"}',
    'It runs locally. A cluster would refuse it:',
    expect.stringContaining('spec.template: is required'),
    '',
  ]);
});

it('prints the plan as JSON, with no more samples than trials', async () => {
  const spec = { parameters, search: { algorithm: 'grid' }, budget: { trials: 2 } };
  const { stdout, stderr } = await validate(spec, '-o', 'json', '--samples', '9');
  expect(JSON.parse(stdout)).toMatchObject({
    algorithm: 'grid',
    trials: 2,
    samples: [{ act: 'relu' }, { act: 'gelu' }],
  });
  expect(stderr).toBe("warning: spec.budget.trials: runs 2 of the grid's 4 points\n");
});

it('treats a file with no parameters as one trial, and one with a duration as open-ended', async () => {
  expect((await validate({})).stdout).toMatch(/^a is valid: 1 trial, grid search\n/);
  const timed = { parameters, search: { algorithm: 'random' }, budget: { duration: '1h' } };
  expect((await validate(timed)).stdout).toMatch(/^a is valid: trials for 1h, random search\nSample configs:/);
});

it('refuses with --cluster what only a cluster would', async () => {
  await expect(validate({}, '--cluster')).rejects.toMatchObject({
    exitCode: 2,
    message: expect.stringContaining('spec.template'),
  });
});
