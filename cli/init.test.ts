import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readExperimentFile } from './files/experiment-file.ts';
import { folderWith, invoke } from './fixtures/scratch.ts';
import { register } from './init.ts';

async function init(name, source = readFileSync(join(import.meta.dirname, 'scaffold/fixtures', name))) {
  const folder = folderWith({ [name]: source });
  const { stderr } = await invoke(register, 'init', join(folder, name));
  const { experiment, warnings } = readExperimentFile(join(folder, 'experiment.yaml'), 'cluster');
  expect(warnings).toEqual([]);
  return { ...experiment, stderr, folder };
}

const log = (min, max) => ({ float: { min, max, scale: 'log' } });

it.each([
  [
    'options.py',
    {
      command: [
        'python3',
        './options.py',
        '--learning-rate={{learning-rate}}',
        '--schedule={{schedule}}',
        '--epochs={{epochs}}',
      ],
    },
    { metric: 'Val loss', mode: 'min' },
    [
      { name: 'learning-rate', ...log(0.001, 0.1) },
      { name: 'schedule', choice: ['flat', 'decay'] },
    ],
  ],
  [
    'stepper.py',
    { python: './stepper.py:Stepper' },
    { metric: 'val_accuracy', mode: 'max' },
    [
      { name: 'optimizer/lr', ...log(0.0001, 0.01) },
      { name: 'batch_size', choice: [16, 32, 64] },
    ],
  ],
  ['reporter.py', { python: './reporter.py:objective' }, { metric: 'error', mode: 'min' }, [{ name: 'x' }]],
  [
    'stepper.mjs',
    { node: './stepper.mjs#Stepper' },
    { metric: 'loss', mode: 'min' },
    [{ name: 'lr', ...log(0.005, 0.5) }, { name: 'dropout' }, { name: 'units', choice: [32, 64, 128] }],
  ],
  ['objective.mjs', { node: './objective.mjs' }, { metric: 'reward', mode: 'max' }, [{ name: 'momentum' }]],
  [
    'options.mjs',
    { command: ['node', './options.mjs', '--weight-decay={{weight-decay}}', '--out={{trial.dir}}'] },
    { metric: 'mse', mode: 'min' },
    [{ name: 'weight-decay', ...log(0.0001, 0.01) }],
  ],
])('drafts an experiment for %s', async (name, trainable, objective, parameters) => {
  const { spec, stderr } = await init(name);
  expect(spec).toMatchObject({ trainable, objectives: [objective], parameters });
  expect(stderr).not.toContain('warning');
});

it('takes the interpreter of another script from its first line, and says what it could not find', async () => {
  const { spec, metadata, stderr } = await init('My Job.sh', '#!/usr/bin/env bash\n./solver\n');
  expect(metadata.name).toBe('my-job');
  expect(spec.trainable.command).toEqual(['bash', './My Job.sh']);
  expect(stderr).toMatch(/no metric was recognised.*\n.*nothing to tune/);
});

it('asks for a value that only the author can know', async () => {
  const { spec, stderr } = await init('a.py', 'parser.add_argument("data")\nprint(f"loss={loss}")');
  expect(spec).toMatchObject({
    config: { data: 'CHANGE-ME' },
    trainable: { command: ['python3', './a.py', '{{data}}'] },
  });
  expect(stderr).toContain('the script needs a value for data');
});

it('recognises a Hugging Face Trainer script, and a config that is spread into an optimizer', async () => {
  const trainer = await init('a.py', 'args = HfArgumentParser((ModelArguments, TrainingArguments)).parse_args()');
  expect(trainer.spec.trainable.command).toContain('--learning_rate={{learning_rate}}');
  expect(trainer.spec.objectives).toMatchObject([{ metric: 'eval_loss', mode: 'min' }]);
  const { spec } = await init('b.py', 'def fit(config):\n    torch.optim.SGD(net.parameters(), **config["sgd"])');
  expect(spec.parameters).toEqual([{ name: 'sgd/lr', ...log(0.0001, 0.01) }]);
});

it('gives no range for an unknown key, and says when the objective is a guess', async () => {
  const source = 'def fit(config):\n    if "tag" in config: use(config["tag"], config["project"])\n    return {"q": 1}';
  const { spec, stderr } = await init('a.py', source);
  expect([spec.parameters, spec.config]).toEqual([[], { project: 'CHANGE-ME' }]);
  expect(stderr).toContain('minimising q is a guess');
});

it('gives each trial its own output folder, and shows where storage goes', async () => {
  const source = 'p.add_argument("--output-dir", default="out")\np.add_argument("--out", default="model.pt")';
  const { spec, folder } = await init('a.py', source);
  expect(spec.trainable.command).toEqual(['python3', './a.py', '--output-dir={{trial.dir}}']);
  expect(readFileSync(join(folder, 'experiment.yaml'), 'utf8')).toContain('\n  # storage: {claimName: my-claim}\n');
});

it('never overwrites a file', async () => {
  const folder = folderWith({ 'a.py': '', 'experiment.yaml': 'mine' });
  await expect(invoke(register, 'init', join(folder, 'a.py'))).rejects.toThrow('already exists');
  expect(readFileSync(join(folder, 'experiment.yaml'), 'utf8')).toBe('mine');
});
