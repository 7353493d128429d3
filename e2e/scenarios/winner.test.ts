import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { image } from '../cluster/images.ts';
import { openScenario } from '../cluster/scenario.ts';
import { FILES, RATES, scoreOf, underAsha } from '../local/fixtures/frameworks/experiments.ts';
import { temporaryFolder } from '../local/harness.ts';
import { pythonOnVolume } from './fixtures/kit.ts';

test('under ASHA, Lightning read from its event files gives the best trial, and a model that scores its value', async () => {
  const s = await openScenario();
  const python = pythonEnvironment('science');
  await s.submit('lightning', {
    ...underAsha('val_loss', 'lr', RATES),
    trainable: { command: [await pythonOnVolume(s), 'with_lightning.py', '--lr={{lr}}', '--out={{trial.dir}}'] },
    metrics: { tensorboard: true },
    progress: { metric: 'epoch', zeroBased: true },
    code: await s.code(FILES),
    template: s.template({ image: await image(s.cluster, 'python') }),
  });

  const { best, warnings } = (await s.waitFor('lightning', 'Complete', 540_000)).status;
  expect([best.parameters, warnings]).toEqual([{ lr: RATES[1] }, undefined]);
  expect((await s.trials('lightning')).map(({ status }) => status.phase)).toEqual([
    'Succeeded',
    'Succeeded',
    'Stopped',
  ]);
  const folder = join(temporaryFolder(), 'downloaded');
  await s.tunelet('download', 'lightning', '--to', folder);
  expect(await scoreOf(python, 'with_lightning.py', folder)).toBeCloseTo(best.value, 3);
});

// It reports four times an epoch, and offers a checkpoint only in the middle of one.
const trainable = `
export default async function ({ by }, context) {
  for (let { score = 0, step = 0 } = context.checkpoint ?? {}; step < 10; ) {
    [score, step] = [score + by, step + 1];
    await context.report({ score, epoch: step / 4 }, step % 4 === 2 ? { checkpoint: { score, step } } : {});
  }
}`;

test('PBT copies a checkpoint from inside an iteration, and the status says what the best one scored', async () => {
  const s = await openScenario();
  const spec = {
    trainable: { node: './train.mjs' },
    objectives: [{ metric: 'score', mode: 'max' }],
    parameters: [{ name: 'by', int: { min: 1, max: 100 } }],
    search: { seed: 1, initial: [{ by: 1 }, { by: 100 }] },
    progress: { metric: 'epoch' },
    scheduler: { pbt: { interval: 1, quantile: 0.5, synchronous: true, mutate: ['by'] } },
    budget: { trials: 2, iterations: 2 },
  };
  await s.submit('inside', spec, { 'train.mjs': trainable });

  const { best, warnings } = (await s.waitFor('inside', 'Complete')).status;
  const [child, donor] = await s.trials('inside');
  expect(child.spec.restore).toMatchObject({ iteration: 1, part: 2 });
  expect(child.status.value).toBe(600 + 2 * child.spec.parameters.by);
  expect(donor.status.marks[0]).toMatchObject({ iteration: 1, value: 400, at: { iteration: 1, part: 2 } });
  expect(best).toMatchObject({ value: 800 });
  expect(warnings.map(({ reason }) => reason)).toEqual(['CheckpointBehind']);
  expect(readdirSync(s.volumePath(dirname(donor.status.checkpoint)))).toContain('checkpoint-1-2');
  expect(donor.status.checkpoints.at(-1)).toMatchObject({ part: 2, value: 600 });
});
