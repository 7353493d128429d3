import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loopbackOnly, pythonEnvironment } from '../../scripts/python-tools.ts';
import { FILES, RATES, scoreOf, underAsha } from './fixtures/frameworks/experiments.ts';
import { runLocal, tunelet } from './harness.ts';

// Ordinary scripts that know nothing of Tunelet. `digits` is how many decimals of the value the script shows.

const OPTIONS = ['--lr={{lr}}', '--out={{trial.dir}}'];
const BY_RATE = underAsha('val_loss', 'lr', RATES);
const FROM_ZERO = { metric: 'epoch', zeroBased: true };

const CASES = {
  'Lightning with its tqdm bar': { command: ['with_lightning.py', ...OPTIONS], spec: BY_RATE, digits: 3 },
  'Lightning with its Rich bar, read from its event files': {
    command: ['with_lightning.py', ...OPTIONS, '--bar=rich'],
    spec: { ...BY_RATE, metrics: { tensorboard: true }, progress: FROM_ZERO },
    digits: 5,
  },
  'a Trainer that evaluates every four steps, with its batch size tuned': {
    command: [
      ...['with_trainer.py', '--output_dir={{trial.dir}}', '--per_device_train_batch_size={{batch}}'],
      ...[
        '--num_train_epochs=4',
        '--eval_strategy=steps',
        '--eval_steps=4',
        '--learning_rate=0.003',
        '--report_to=none',
      ],
    ],
    spec: { ...underAsha('eval_loss', 'batch', [16, 4, 32]), progress: { metric: 'epoch' } },
    digits: 4,
  },
  'Keras with its progress bar': {
    environment: 'keras',
    command: ['with_keras.py', ...OPTIONS],
    spec: BY_RATE,
    digits: 4,
  },
  Hydra: {
    command: ['with_hydra.py', 'optimizer.lr={{lr|hydra}}', 'hydra.run.dir={{trial.dir}}'],
    spec: BY_RATE,
    digits: 6,
  },
};

test.each(Object.entries(CASES))(
  'under ASHA, %s gives the best trial, and a model that scores its value',
  async (_, { environment = 'science', command, spec, digits }) => {
    const python = pythonEnvironment(environment);
    const run = await runLocal({
      files: FILES,
      env: { OMP_NUM_THREADS: '1' },
      spec: { ...spec, trainable: { command, interpreter: loopbackOnly([python]) } },
    });
    const { best, warnings } = run.experiment.status;
    expect([run.code, warnings], run.stderr).toEqual([0, undefined]);
    expect(run.trials.map(({ status }) => [status.phase, status.iteration])).toEqual([
      ['Succeeded', 4],
      ['Succeeded', 4],
      ['Stopped', 1],
    ]);
    expect(best.parameters).toEqual(spec.search.initial[1]);

    const folder = join(run.home, 'downloaded');
    await tunelet(['download', run.dir, '--to', folder]);
    expect(await scoreOf(python, command[0], folder)).toBeCloseTo(best.value, digits);
  },
);
