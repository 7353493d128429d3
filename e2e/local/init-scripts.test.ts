import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { LR, withOptions } from '../../cli/scaffold/fixtures/drafted.ts';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { logDir } from '../../trial-runner/protocol/layout.ts';
import { runLocal, temporaryFolder, tunelet } from './harness.ts';

const FIXTURES = join(import.meta.dirname, 'fixtures/init');
const TRY = ['--try-for=5m'];

/** `iteration` is where a whole trial ends, and `tunes` starts with the learning rate. */
const SCRIPTS = [
  { script: 'digits/main.py', objective: 'min Average loss', iteration: 3, tunes: 'lr batch-size gamma' },
  {
    script: 'images/main.py',
    args: [...TRY, '--', 'pictures'],
    objective: 'max Acc@1',
    iteration: 5,
    tunes: 'lr wd batch-size momentum',
  },
  { script: 'words/main.py', objective: 'min valid loss', iteration: 4, tunes: 'lr dropout batch_size nhid' },
  {
    script: 'zoo/train.py',
    args: TRY,
    objective: 'min eval_loss',
    iteration: 6,
    tunes: 'lr-base weight-decay drop batch-size momentum',
  },
  {
    script: 'gpt/train.py',
    args: ['--', 'config/small.py'],
    objective: 'min val loss',
    iteration: 4,
    tunes: 'learning_rate weight_decay dropout batch_size',
  },
  {
    script: 'policy/ppo.py',
    args: TRY,
    objective: 'max charts/episodic_return',
    iteration: 20,
    tunes: 'learning-rate ent-coef gamma gae-lambda',
  },
  {
    script: 'glue/run_task.py',
    args: ['--', '--model_name_or_path', 'tiny', '--num_train_epochs=2'],
    framework: 'transformers',
    objective: 'min eval_loss',
    iteration: 2,
    tunes: 'learning_rate weight_decay per_device_train_batch_size',
  },
  {
    script: 'template/src/train.py',
    framework: 'lightning',
    objective: 'max val/acc',
    iteration: 3,
    tunes: 'model.lr model.weight_decay data.batch_size',
  },
  {
    script: 'lightning-cli/main.py',
    args: [...TRY, '--', '--trainer.max_epochs', '4'],
    framework: 'lightning',
    objective: 'min val/loss',
    iteration: 4,
    tunes: 'model.lr model.weight_decay data.batch_size',
  },
  {
    script: 'keras/classify.py',
    python: 'keras',
    objective: 'min val_loss',
    iteration: 3,
    tunes: 'learning_rate units',
  },
  {
    script: 'click/tool.py',
    args: ['--', 'reviews'],
    objective: 'max dev/f1',
    iteration: 3,
    tunes: 'lr dropout optimizer',
  },
  {
    script: 'hydra/train.py',
    args: TRY,
    objective: 'min val_loss',
    iteration: 6,
    tunes: 'optimizer.lr net.dropout optimizer.momentum',
  },
  { script: 'ray/driver.py', args: TRY, objective: 'max quality', iteration: 5, tunes: 'lr width' },
  {
    script: 'optuna/study.py',
    python: 'optuna',
    objective: 'max objective',
    iteration: 1,
    tunes: 'layers width_0 width_1 solver momentum lr',
  },
  { script: 'phases/finetune.py', args: TRY, objective: 'min val Loss', iteration: 5, tunes: 'lr momentum' },
];

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => !/__pycache__|^runs\/test/.test(path) && statSync(join(folder, path)).isFile())
    .sort();

/** Every value in the JSON that a trial saved as its model. */
function savedValues(folder) {
  const texts = filesIn(folder).map((path) => readFileSync(join(folder, path), 'utf8'));
  const values = [];
  for (const text of texts.filter((it) => it.startsWith('{')))
    JSON.parse(text, (_, value) => values.push(value) && value);
  return values;
}

it.each(SCRIPTS)(
  'the draft for $script runs as it is',
  async ({ script, args = [], python = 'science', ...expected }) => {
    const [name, ...path] = script.split('/');
    const home = temporaryFolder();
    cpSync(join(FIXTURES, name), home, { recursive: true });
    for (const module of ['toy.py', 'regression.py']) cpSync(join(FIXTURES, module), join(home, module));
    mkdirSync(join(home, 'pictures'));
    const before = filesIn(home);

    const drafted = await tunelet(['init', join(...path), '--python', pythonEnvironment(python), ...args], {
      cwd: home,
    });
    expect(drafted.code, drafted.stderr).toBe(0);
    expect(drafted.stderr).not.toContain('warning');
    const draft = join(dirname(join(...path)), 'experiment.yaml');
    expect(filesIn(home)).toEqual([...before, draft].sort());
    const text = readFileSync(join(home, draft), 'utf8');
    const { objectives, parameters, trainable } = parse(text).spec;
    expect(trainable.framework, text).toBe(expected.framework);
    expect(
      objectives.map(({ mode, metric }) => `${mode} ${metric}`),
      text,
    ).toEqual([expected.objective]);
    expect(parameters.map((parameter) => parameter.name).join(' ')).toBe(expected.tunes);

    writeFileSync(join(home, draft), text.replace(/trials: \d+/, 'trials: 2'));
    const { code, stderr, dir, experiment, trials } = await runLocal({ home, file: draft });
    expect(code, text + stderr).toBe(0);
    expect(stderr, text).not.toMatch(/^warning/im);
    expect(trials.map(({ status }) => typeof status.value)).toEqual(['number', 'number']);
    const best = trials.find(({ metadata }) => metadata.name === experiment.status.best.trial);
    expect(best.status, text).toMatchObject({ phase: 'Succeeded', iteration: expected.iteration });

    expect(filesIn(home)).toEqual([...before, draft].sort());
    for (const [number, { spec, status }] of trials.entries()) {
      // One that the scheduler has stopped may not have saved.
      if (status.iteration < expected.iteration) continue;
      expect(savedValues(logDir(dir, number))).toEqual(expect.arrayContaining(Object.values(spec.parameters)));
    }
  },
);

it('shows the value of the model that a script has kept, when later epochs were worse', async () => {
  const body = `best = None
for epoch, share in enumerate([3, 1, 2]):
    val_loss = share * args.lr
    print(f"epoch={epoch} val_loss={val_loss}")
    if not best or val_loss < best:
        best = val_loss
        with open(args.save, "w") as file: file.write(str(val_loss))`;
  const home = temporaryFolder({ 'a.py': withOptions([LR, '"--save", default="model.pt"'], body) });
  await tunelet(['init', 'a.py'], { cwd: home });
  const draft = join(home, 'experiment.yaml');
  writeFileSync(draft, readFileSync(draft, 'utf8').replace(/trials: \d+/, 'trials: 1'));
  const { dir, experiment } = await runLocal({ home, file: 'experiment.yaml' });
  expect(experiment.status.best.value).toBe(Number(readFileSync(join(logDir(dir, 0), 'model.pt'), 'utf8')));
});
