import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { pythonEnvironment } from '../scripts/python-tools.ts';
import { readExperimentFile } from './files/experiment-file.ts';
import { folderWith, invoke } from './fixtures/scratch.ts';
import { register } from './init.ts';
import { drafted, LR, withOptions } from './scaffold/fixtures/drafted.ts';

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
  const { spec, metadata, stderr, refusal } = await drafted({ 'My Job.sh': '#!/usr/bin/env bash\n./solver\n' });
  expect(refusal).toContain('spec.objectives[0].metric: is required');
  expect(metadata.name).toBe('my-job');
  expect(spec.trainable.command).toEqual(['bash', './My Job.sh']);
  expect(stderr).toMatch(/no metric was recognised.*\n.*nothing to tune/);
});

it('asks for a value that only the author can know', async () => {
  const { spec, stderr, refusal } = await drafted('parser.add_argument("data")\nprint(f"loss={loss}")');
  expect(spec).toMatchObject({
    config: { data: '<fill in: the value of data, which the script requires>' },
    trainable: { command: ['python3', './a.py', '{{data}}'] },
  });
  for (const message of [stderr, refusal]) expect(message).toMatch(/spec.config.data: has a blank.* the value of data/);
});

it('recognises a Hugging Face Trainer script, and a config that is spread into an optimizer', async () => {
  const trainer = await init('a.py', 'args = HfArgumentParser((ModelArguments, TrainingArguments)).parse_args()');
  expect(trainer.spec.trainable.command).toContain('--learning_rate={{learning_rate}}');
  expect(trainer.spec.objectives).toMatchObject([{ metric: 'eval_loss', mode: 'min' }]);
  const { spec } = await drafted('def fit(config):\n    torch.optim.SGD(net.parameters(), **config["sgd"])');
  expect(spec.parameters).toEqual([{ name: 'sgd/lr', ...log(0.0001, 0.01) }]);
});

it('gives no range for an unknown key, and no direction for an unknown metric', async () => {
  const source = 'def fit(config):\n    if "tag" in config: use(config["tag"], config["project"])\n    return {"q": 1}';
  const { spec, stderr, refusal } = await drafted(source);
  expect([spec.parameters, spec.config]).toEqual([undefined, { project: expect.stringContaining('<fill in') }]);
  expect(spec.objectives).toEqual([{ metric: 'q', mode: null }]);
  expect(stderr).toContain('say whether q is better low (min) or high (max)');
  expect(refusal).toContain('spec.objectives[0].mode: is required');
});

it('gives each trial its own output folder, and shows where storage goes', async () => {
  const source = 'p.add_argument("--output-dir", default="out")\np.add_argument("--out", default="model.pt")';
  const { spec, folder } = await drafted(source);
  expect(spec.trainable.command).toEqual([
    'python3',
    './a.py',
    '--output-dir={{trial.dir}}',
    '--out={{trial.dir}}/model.pt',
  ]);
  expect(readFileSync(join(folder, 'experiment.yaml'), 'utf8')).toContain('\n  # storage: {claimName: my-claim}\n');
});

it('never overwrites a file', async () => {
  const folder = folderWith({ 'a.py': '', 'experiment.yaml': 'mine' });
  await expect(invoke(register, 'init', join(folder, 'a.py'))).rejects.toThrow('already exists');
  expect(readFileSync(join(folder, 'experiment.yaml'), 'utf8')).toBe('mine');
});

it('runs nothing without --try, not even the top of the script', async () => {
  const { folder } = await drafted(`open(__file__ + ".ran", "w")\n${withOptions([LR])}`);
  expect(readdirSync(folder).sort()).toEqual(['a.py', 'experiment.yaml']);
});

it('reads with the Python that is named, also the oldest, and puts it into the draft', async () => {
  const python = pythonEnvironment('oldest');
  const command = await drafted(withOptions([LR]), '--python', python);
  expect(command.spec.trainable).toEqual({ command: [python, './a.py', '--lr={{lr}}'] });
  const { spec } = await drafted('def fit(config):\n    return {"loss": config["lr"]}', '--python', python);
  expect(spec).toMatchObject({ trainable: { interpreter: [python] }, parameters: [{ name: 'lr' }] });
});

it('says when there is no Python, or when it cannot read the script', async () => {
  await expect(drafted('', '--python', 'no-such-python')).rejects.toThrow(
    'no-such-python is not one; name one with --python',
  );
  await expect(drafted('x = 1\nprint "old"')).rejects.toThrow(/a\.py: Python [\d.]+ cannot read it: .*line 2/);
  vi.stubEnv('PATH', folderWith({}));
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(drafted('')).rejects.toThrow('found neither python3 nor python on the PATH');
});

it('reads a script that has a byte-order mark and CRLF', async () => {
  const source = withOptions([LR]);
  expect((await drafted(`\uFEFF${source.replaceAll('\n', '\r\n')}`)).spec).toEqual((await drafted(source)).spec);
});

it('refuses a bad time limit, and arguments for a function', async () => {
  await expect(drafted('', '--try-for=soon')).rejects.toThrow('--try-for must be a duration');
  await expect(drafted('def fit(config): pass', '--', '--lr=1')).rejects.toThrow('takes no arguments');
});
