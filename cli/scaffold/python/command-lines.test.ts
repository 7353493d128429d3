import { expect, it } from 'vitest';
import { drafted, LR, withOptions } from '../fixtures/drafted.ts';

const PRINT = '\nprint(f"val_loss={x}")\n';

it('keeps the arguments after --, fills required options with them, and does not tune them', async () => {
  const options = ['"data"', '"--tag", required=True', '"-b", "--batch-size", type=int, default=8', LR];
  const more = [
    '"--sizes", type=int, nargs="+"',
    '"--amp", action=argparse.BooleanOptionalAction',
    '"--dropout", type=float, default=0.1',
  ];
  const args = ['--no-amp', 'set', '--tag', '{{a}} $b', '-b16', '--drop=0', '--sizes', '1', '2'];
  const { words, spec, refusal } = await drafted(withOptions([...options, ...more]), '--', ...args);
  expect(words).toEqual([...args.with(3, '\\{{a}} $b'), '--lr={{lr}}']);
  expect([spec.config, refusal]).toEqual([undefined, undefined]);
});

it("replaces an output folder that the user gave by the trial's, and says so", async () => {
  const { words, stderr } = await drafted(withOptions([LR, '"--out-dir"']), '--', '--out-dir', 'mine');
  expect(words).toEqual(['--lr={{lr}}', '--out-dir={{trial.dir}}']);
  expect(stderr).toContain("--out-dir mine is replaced by the trial's own folder");
});

it('leaves alone a folder that the script loads from, and a number that would arrive as a string', async () => {
  const source = withOptions(
    [LR, '"--model-dir", default="base"', '"--dropout", default=0.1'],
    `Net.from_pretrained(args.model_dir)${PRINT}`,
  );
  expect((await drafted(source)).words).toEqual(['--lr={{lr}}']);
});

it("puts a subcommand between the parser's options and its own, and skips the other subcommands", async () => {
  const source = `p.add_argument("--dropout", type=float, default=0.1)
commands = p.add_subparsers()
sub = commands.add_parser("export")
sub.add_argument("--to", required=True)
sub = commands.add_parser("train")
group = sub.add_argument_group("optimizer")
group.add_argument(${LR})
sub.add_argument("--epochs", type=int)${PRINT}`;
  expect((await drafted(source)).words).toEqual(['--dropout={{dropout}}', 'train', '--lr={{lr}}']);
  expect((await drafted(source, '--', 'train', '--epochs', '2')).words).toEqual([
    '--dropout={{dropout}}',
    'train',
    '--epochs',
    '2',
    '--lr={{lr}}',
  ]);
  expect((await drafted(source.replace('"train"', '"go"'))).refusal).toContain('one of export, go');
});

it("takes options from the script's modules, but not from a module's own main program", async () => {
  const { words } = await drafted({
    'a.py': `import flags\nargs = flags.parse()${PRINT}`,
    'flags.py': `def parse():\n    p.add_argument(${LR})\ndef main():\n    p.add_argument("file")\nif __name__ == "__main__":\n    main()`,
  });
  expect(words).toEqual(['--lr={{lr}}']);
});

it.each([
  [
    'tyro',
    'import tyro\nclass Opt:\n    learning_rate: float = 1e-3\nclass Args:\n    opt: Opt = field(default_factory=Opt)\ntyro.cli(Args)',
    '--opt.learning-rate={{opt.learning-rate}}',
  ],
  [
    'Typer',
    'import typer\ndef main(learning_rate: float = typer.Option(0.1)): pass\ntyper.run(main)',
    '--learning-rate={{learning-rate}}',
  ],
  ['Fire', 'import fire\ndef main(lr=0.1, seed=1): pass\nfire.Fire(main)', '--lr={{lr}}'],
  ['Abseil', 'flags.DEFINE_float("lr", 0.1, "")', '--lr={{lr}}'],
])('reads the options of %s', async (_, source, word) => {
  expect((await drafted(source + PRINT)).words).toEqual([word]);
});

it('makes a Trainer script train and evaluate, and asks for its model', async () => {
  const source = `@dataclass
class Options:
    model_name: str = field(metadata={"help": "the model to start from"})
options, training_args = HfArgumentParser((Options, TrainingArguments)).parse_args_into_dataclasses()
training_args.overwrite_output_dir`;
  const { words, refusal } = await drafted(source);
  expect(words).toEqual(
    expect.arrayContaining([
      '--model_name={{model_name}}',
      '--do_train',
      '--do_eval',
      '--output_dir={{trial.dir}}',
      '--overwrite_output_dir',
    ]),
  );
  expect(refusal).toContain('spec.config.model_name: has a blank');
  const given = await drafted(source, '--', '--model_name=m', '--do_train', '--metric_for_best_model', 'accuracy');
  expect(given.words.filter((word) => /model_name|do_train/.test(word))).toEqual(['--model_name=m', '--do_train']);
  expect([given.spec.objectives, given.refusal]).toEqual([[{ metric: 'eval_accuracy', mode: 'max' }], undefined]);
});

it("composes Hydra's config, with the groups that the user or an experiment picks", async () => {
  const files = {
    'a.py': `import hydra\n@hydra.main(version_base=None, config_path="conf", config_name="main")\ndef main(cfg): pass${PRINT}`,
    'conf/main.yaml': 'defaults: [_self_, {optimizer: sgd}, {net@model.body: small}, {experiment: null}]\ndata: ???',
    'conf/optimizer/sgd.yaml': 'lr: 0.1\nmomentum: 0.9',
    'conf/optimizer/adam.yaml': 'lr: 1e-3',
    'conf/net/small.yaml': 'dropout: 0',
    'conf/experiment/fast.yaml': '# @package _global_\ndefaults: [{override /optimizer: adam}]\noptimizer: {lr: 0.01}',
  };
  const tuned = async (...args) =>
    (await drafted(files, '--', 'data=x', ...args)).spec.parameters.map(({ name, float }) => `${name} ${float.max}`);
  expect(await tuned()).toEqual(['optimizer.lr 1', 'model.body.dropout 0.5', 'optimizer.momentum 0.99']);
  expect(await tuned('optimizer=adam', 'model.body.dropout=0.2')).toEqual(['optimizer.lr 0.01']);
  expect(await tuned('experiment=fast')).toEqual(['optimizer.lr 0.1', 'model.body.dropout 0.5']);
  const { words, refusal } = await drafted(files);
  expect(words).toContain("hydra.run.dir='{{trial.dir}}'");
  expect(refusal).toContain('spec.config.data: has a blank');
});

it("takes LightningCLI's model and its epochs from a config file", async () => {
  const files = {
    'a.py': 'from lightning.pytorch.cli import LightningCLI\nLightningCLI()',
    'fit.yaml': 'model: {class_path: nets.Net, init_args: {lr: 0.1}}\ntrainer: {max_epochs: 7}',
    'nets.py': 'class Net:\n    def validation_step(self, batch):\n        self.log("val_loss", 1)',
  };
  const { words, spec } = await drafted(files, '--', 'fit', '--config', 'fit.yaml');
  expect(words).toEqual([
    'fit',
    '--config',
    'fit.yaml',
    '--trainer.default_root_dir={{trial.dir}}',
    '--model.init_args.lr={{model.init_args.lr}}',
  ]);
  expect(spec).toMatchObject({ objectives: [{ metric: 'val_loss' }], budget: { iterations: 7 } });
});

it("says when trials would overwrite a file, and the script cannot start in the trial's folder", async () => {
  const source = withOptions([LR], `rows = open("rows.txt")\ntorch.save(net, "net.pt")${PRINT}`);
  const { spec, stderr } = await drafted({ 'a.py': source, 'rows.txt': '' });
  expect(spec.trainable.interpreter).toBeUndefined();
  expect(stderr).toMatch(/writes to net.pt, so trials overwrite each other.* because it reads rows.txt/);
});
