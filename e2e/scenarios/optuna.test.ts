import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { image } from '../cluster/images.ts';
import { edit, test } from './fixtures/kit.ts';

const OBJECTIVES = readFileSync(join(import.meta.dirname, '../local/fixtures/optuna/objectives.py'), 'utf8');

test('an Optuna objective defines its space, and a new engine finds that space in the Trials', async ({ s }) => {
  const spec = {
    trainable: { python: 'objectives.py:branches', style: 'optuna' },
    objectives: [{ metric: 'loss', mode: 'min' }],
    search: { seed: 1, initial: [{ optimizer: 'sgd' }, { optimizer: null }, { optimizer: 'adam' }] },
    scheduler: { asha: {} },
    budget: { trials: 3 },
    workers: { reuse: 'Process' },
    template: s.template({ image: await image(s.cluster, 'python') }),
  };
  // A client-side apply would drop the null.
  await s.submit('study', spec, { 'objectives.py': OBJECTIVES }, '--server-side');
  await s.waitFor('study', 'Complete');
  await edit(s, 'study', { budget: { trials: 4 } });
  const { status } = await s.until('a fourth trial to succeed', async () => {
    const experiment = await s.experiment('study');
    return experiment.status.phase === 'Succeeded' && experiment.status.trials.succeeded === 4 && experiment;
  });

  const trials = await s.trials('study');
  const lr = { 'optimizer/lr': expect.any(Number) };
  expect(trials.slice(0, 3).map((trial) => trial.status.parameters)).toEqual([
    { ...lr, optimizer: 'sgd', momentum: expect.any(Number) },
    { ...lr, optimizer: null },
    { ...lr, optimizer: 'adam', low: expect.any(Number), high: expect.any(Number) },
  ]);
  expect(trials[1].status.attributes).toEqual({ label: 'None 1' });
  expect(trials[3].spec.parameters).toMatchObject({ ...lr, optimizer: trials[3].status.parameters.optimizer });
  expect(status.best.parameters).toEqual(
    trials.find(({ metadata }) => metadata.name === status.best.trial).status.parameters,
  );
});
