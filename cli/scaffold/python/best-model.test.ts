import { expect, it } from 'vitest';
import { drafted, LR, withOptions } from '../fixtures/drafted.ts';

const loop = (lines, before = '', options = []) =>
  withOptions(
    [LR, '"--out", default="out"', ...options],
    `${before}\nfor epoch in range(3):\n    print(f"val_loss={val_loss} val_acc={acc}")\n    ${lines.join('\n    ')}`,
  );
const SAVE = 'torch.save(model, args.out)';
const keras = (callback) =>
  `import keras\nmodel.compile(metrics=["accuracy"])\nmodel.fit(x, validation_split=0.1, callbacks=[${callback}])`;
const NET = `import lightning
class Net(lightning.LightningModule):
    def validation_step(self, batch): self.log_dict({"val_loss": a, "val_acc": b})`;
const lightning = (settings) => `${NET}\nlightning.Trainer(callbacks=[ModelCheckpoint(${settings})])`;
const CLI = `${NET}\nLightningCLI(Net)`;
const CONFIG = `trainer:
  callbacks:
    - {class_path: EarlyStopping, init_args: {monitor: val_loss}}
    - {init_args: {monitor: val_acc, mode: max}, class_path: lightning.pytorch.callbacks.ModelCheckpoint}`;
const trainer = (settings) => `Trainer(args=TrainingArguments(eval_strategy="epoch", ${settings}))`;
const HF = 'HfArgumentParser(TrainingArguments)\nTrainer()';

it.each([
  ['a guarded save', loop([`if not best or val_loss < best: ${SAVE}`]), 'min val_loss best'],
  ['a save by accuracy', loop([`if best_acc < acc: ${SAVE}`]), 'max val_acc best'],
  ['a save in the other branch', loop(['if acc <= best: pass', `else: ${SAVE}`]), 'max val_acc best'],
  ['weights that it goes back to', loop(['if acc > best: kept = deepcopy(net.state_dict())']), 'max val_acc best'],
  [
    'a copy of the last checkpoint',
    loop(
      ['is_best = acc > best_acc', 'keep(is_best)'],
      `def keep(is_best):\n    ${SAVE}\n    if is_best: shutil.copyfile(args.out, args.out + "/top.pth")`,
    ),
    'max val_acc best',
  ],
  ['a save that worse epochs skip', loop(['if acc <= self.best: continue', SAVE]), 'max val_acc best'],
  ['a save until patience ends', loop(['if epoch - best_epoch > 2: break', SAVE]), 'min val_loss last'],
  ['a save in each epoch', loop(['if acc > best: best = acc', SAVE]), 'min val_loss last'],
  [
    'a comparison that an option overrules',
    loop([`if val_loss < best or args.always: ${SAVE}`], '', ['"--always", default=True']),
    'min val_loss last',
  ],
  ['save_best_only', keras('ModelCheckpoint(path, "val_accuracy", save_best_only=True)'), 'max val_accuracy best'],
  ['restore_best_weights', keras('EarlyStopping(restore_best_weights=True)'), 'min val_loss best'],
  ['a plain EarlyStopping', keras('EarlyStopping(monitor="val_accuracy")'), 'max val_accuracy last'],
  ["Lightning's monitor", lightning('monitor="val_acc", mode="max", save_last=True'), 'max val_acc best'],
  ['Lightning with no monitor', lightning(''), 'min val_loss last'],
  ["LightningCLI's config", { 'a.py': CLI, 'c.yaml': CONFIG }, 'max val_acc best', ['--', '--config', 'c.yaml']],
  [
    "LightningCLI's arguments",
    CLI,
    'max val_acc best',
    [
      '--',
      '--trainer.callbacks+=ModelCheckpoint',
      '--trainer.callbacks.monitor',
      'val_acc',
      '--trainer.callbacks.mode=max',
    ],
  ],
  [
    "LightningCLI's defaults",
    `${CLI}\np.add_lightning_class_args(ModelCheckpoint, "saver")\np.set_defaults({"saver.monitor": "val_loss"})`,
    'min val_loss best',
  ],
  ['load_best_model_at_end', trainer('load_best_model_at_end=True, metric_for_best_model="f1"'), 'max eval_f1 best'],
  ['a plain Trainer', trainer(''), 'min eval_loss last'],
  ['--load_best_model_at_end', HF, 'min eval_loss best', ['--', '--load_best_model_at_end']],
  [
    "timm's saver",
    `import timm\n${withOptions([LR, '"--eval-metric", default="top1"'], 'utils.CheckpointSaver()\nutils.update_summary()')}`,
    'max eval_top1 best',
  ],
])('scores the model that is kept by %s', async (_, source, expected, args = []) => {
  const { spec, stderr } = await drafted(source, ...args);
  const [{ mode, metric, scope = 'last' }] = spec.objectives;
  expect(`${mode} ${metric} ${scope}`).toBe(expected);
  expect(stderr).not.toContain('check spec.objectives');
});

it.each([
  ['a score that it does not print', loop([`if bleu > best_bleu: ${SAVE}`]), 'bleu'],
  [
    'a test that init cannot follow',
    loop(['if stopper.improved(): torch.save(model, args.out + "/best.pt")']),
    'score',
  ],
  ['the lowest accuracy, by mistake', lightning('monitor="val_acc"'), 'val_acc'],
])('warns when the script keeps its model by %s', async (_, source, name) => {
  const { spec, stderr } = await drafted(source);
  expect(spec.objectives[0].scope).toBe('best');
  expect(stderr).toContain(`check spec.objectives: the script keeps the model with the best ${name}`);
});

it('makes a Trainer save in each epoch when its own defaults load the best model', async () => {
  const own = 'class Arguments(TrainingArguments):\n    load_best_model_at_end: bool = True';
  const { spec, words } = await drafted(`${own}\nHfArgumentParser(Arguments)\nTrainer()`);
  expect([spec.objectives[0].scope, words]).toEqual(['best', expect.arrayContaining(['--save_strategy=epoch'])]);
});
