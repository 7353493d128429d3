import { describe, expect, it } from 'vitest';
import { validateSpec } from '../validate.ts';

function check(words, choice, code?, fields = {}) {
  const spec = { trainable: { command: ['python3', 'train.py', ...words] }, parameters: [{ name: 'x', choice }] };
  return validateSpec({ ...spec, ...fields }, 'local', { code });
}
const argparse = (settings) => `p.add_argument("--other", type=bool)\np.add_argument(\n  "-x", "--x", ${settings})\n`;
const HYDRA = '@hydra.main(version_base=None)';
const warning = (reason, words) => [{ reason, message: expect.stringContaining(words) }];

describe('a filter', () => {
  it.each([
    ['{{x|spred}}', [[1]], 'did you mean "spread"?'],
    ['{{x|flg:--x}}', [true], 'did you mean "flag"?'],
    ['{{x|upper}}', ['a'], 'the filters are flag, optional'],
    ['{{y|optional}}', [1], 'the placeholder "y" has no value'],
    ['{{x|flag}}', [true], 'write {{x|flag:--x}}'],
    ['{{x|flag:--x}}', [true, 'false'], 'can be "false"'],
    ['{{x|spread}}', [1, 2], 'is never one'],
    ['{{x|spread}}', [[1], { a: 1 }], 'can be a map'],
    ['{{x|spread|hydra}}', [[1]], 'cannot be combined'],
    ['{{x|spread}}{{x|spread}}', [[1]], 'only one list'],
    ['run --x={{x|optional}}', [null], 'would remove this whole argument'],
    ['x={{x|hydra}}', [[{ größe: 1 }]], 'the key "größe"'],
    ['x={{x|hydra}}', [{ a: '???' }], 'missing value'],
  ])('is refused in %s with %j', (argument, choice, words) => {
    expect(check([argument], choice).errors).toEqual([expect.stringContaining(words)]);
  });

  it('is checked against fixed values, and refused outside a command', () => {
    const fields = { configText: 'on: true\nsizes: [1]', prepare: { command: ['a', '{{experiment.name}}'] } };
    expect(check(['{{x}}', '{{on|flag:--on}}', '{{sizes|spread}}'], [1], '', fields).warnings).toEqual([]);
    expect(check(['{{sizes|flag:--on}}'], [1], '', fields).ok).toBe(false);
    expect(check([], [1], '', { metrics: { file: '{{x|optional}}' } }).errors[0]).toContain('leave it out');
  });
});

describe('the form of an argument', () => {
  it.each([
    [['{{x}}'], ['--augment', null], undefined, '"{{x|optional}}"'],
    [['--x={{x}}'], [null, 0.5], argparse('type=float'), '"--x={{x|optional}}"'],
    [['--x={{x}}'], [null, 0.5], `${argparse('type=float')}json.loads(a)`, '"--x={{x|optional}}"'],
    [['--x', '{{x}}'], [[1]], argparse('nargs="+"'), '"{{x|spread}}"'],
    [['--x={{x}}'], [[1]], undefined, '--x and "{{x|spread}}"'],
    [['--x={{x}}'], [[1]], '@click.option("--x", multiple=True)', '"--x={{x|spread}}"'],
    [['--x={{x}}'], [{ a: 1 }], undefined, '"{{x/KEY}}"'],
    [['--x={{x}}'], [true, false], argparse('type=bool'), 'reads --x=false as true'],
    [['--x', '{{x}}'], ['True', 'False'], argparse('type=bool'), 'reads --x=false as true'],
    [['run --x {{x}} -v'], [true, false], argparse('type=bool'), '"--x={{x|flag:1}}"'],
    [['--x', '{{x}}'], [{ toString: 1 }], undefined, 'a map'],
    [['--x={{x}}'], [true, false], undefined, '"{{x|flag:--x}}"'],
    [['--x={{x}}'], [true, false], argparse('action="store_true"'), 'takes no value'],
    [['--x={{x}}'], [true, false], 'fire.Fire(main)', 'Fire'],
    [['--x={{x|spread}}'], [[1, 2]], argparse('nargs="*"'), 'keeps only the last'],
    [['--x', '{{x|spread}}'], [[], [1]], argparse('nargs="+"'), 'empty list'],
    [['--noise', '{{x|optional}}'], [null, 1], '', '"--noise={{x|optional}}"'],
    [['{{x}}', '--resume', '{{trial.resumeFrom}}'], [1], '', '"--resume={{trial.resumeFrom}}"'],
    [['--x', '{{x|flag:yes}}'], [true, false], '', '"{{x|flag:--x=yes}}"'],
    [['--x', '{{x}}'], ['-1e-05'], '', '"--x={{x}}"'],
    [['--x', '{{x}}'], [{ $float: '-inf' }], '', '"--x={{x}}"'],
    [['+x={{x}}'], [{ a: 1 }], undefined, '"+x={{x|hydra}}"'],
    [['x={{x}}'], ['a,b'], HYDRA, '"x={{x|hydra}}"'],
    [['x={{x}}'], [{ $float: 'inf' }], HYDRA, '"x={{x|hydra}}"'],
  ])('%j with %j gets a warning', (words, choice, code, advice) => {
    expect(check(words, choice, code).warnings).toEqual(warning('ArgumentMisread', advice));
  });

  it.each([
    [['x={{x}}'], [null, true, [1, 2], ['a'], 'sgd', '[1,2]', '$' + '{lr}', { $float: 4 }], HYDRA],
    [['x={{x}}'], [{ a: 1 }], 'OmegaConf.from_cli()'],
    [['--x={{x}}'], [true, false, { min_lr: 1 }], 'HfArgumentParser(TrainingArguments)'],
    [['--x={{x}}'], [true, false], argparse('type=str2bool')],
    [['--x={{x}}'], [true, false], '@click.option("--x", type=bool)'],
    [['--x={{x}}'], [null, false, [1]], 'LightningCLI()'],
    [['--model.x={{x}}'], [null, false, [1]], undefined],
    [['--x={{x}}'], [null, [1]], argparse('type=json.loads')],
    [['--x={{x}}'], [[1]], `${argparse('')}json.loads(args.x)`],
    [['--x={{x|json}}'], [null, false, [1]], undefined],
    [['--x={{x|spread}}'], [[1]], argparse('action="append"')],
    [['--x', '{{x|optional}}'], [null, 1], undefined],
    [['--verbose', '{{x|optional}}'], ['--augment', null], undefined],
    [['--verbose', '{{x|flag:--x}}'], [true, false], undefined],
    [['--x', '{{x}}'], [-1e-7, { $float: 1 }], undefined],
  ])('%j with %j gets none', (words, choice, code) => {
    expect(check(words, choice, code).warnings).toEqual([]);
  });

  it('is judged for every argument in one warning', () => {
    const [{ message }] = check(['--a={{x}}', '--b={{x}}'], [null]).warnings;
    expect(message).toMatch(/command\[2\].*command\[3\]/);
  });
});

describe('a parameter that reaches no argument', () => {
  const choice = [1, 2];
  const withParameters = (words, ...parameters) => check(words, choice, undefined, { parameters }).warnings;

  it('gets a warning that names it', () => {
    expect(check([], choice).warnings).toEqual(warning('UnusedParameter', 'uses "x". Unless the script reads'));
    expect(check(['\\{{x}}'], choice, 'print(1)').warnings).toEqual(warning('UnusedParameter', '"--x={{x}}"'));
  });

  it('is used through a name above or below its own', () => {
    const parameters = [
      { name: 'net/size', choice },
      { name: 'opt', choice: [{ lr: 1 }] },
      { name: 'net2', choice },
    ];
    expect(withParameters(['{{net|json}}', '{{opt/lr}}'], ...parameters)).toEqual(
      warning('UnusedParameter', 'uses "net2".'),
    );
  });

  it('is used if it steers one that is', () => {
    const parameters = [
      { name: 'a', choice },
      { name: 'b', choice, when: { parameter: 'a', in: [1] } },
      { name: 'c', derived: { from: 'b', multiply: 2 } },
    ];
    expect(withParameters(['--c={{c}}'], ...parameters)).toEqual([]);
    expect(withParameters(['--a={{a}}'], ...parameters)).toEqual(warning('UnusedParameter', 'uses "b", "c".'));
  });

  it('gets none where TUNELET_CONFIG is evidently read', () => {
    expect(check(['$TUNELET_CONFIG'], choice).warnings).toEqual([]);
    expect(check([], choice, 'open(os.environ["TUNELET_CONFIG"])').warnings).toEqual([]);
  });

  it("is not passed by a placeholder in the template's variables, but is by env", () => {
    const template = {
      spec: { containers: [{ name: 'trainable', image: 'a', env: [{ name: 'X', value: '{{x}}' }] }] },
    };
    expect(check([], choice, '', { template }).warnings).toEqual(warning('UnusedParameter', 'not filled in'));
    expect(check([], choice, '', { trainable: { command: ['env', 'X={{x}}', 'a'] } }).warnings).toEqual([]);
  });
});

describe('the output folder of parallel trials', () => {
  const saving = `${HYDRA}\nHydraConfig.get().runtime.output_dir`;
  const warnings = (words, code, parallel = 2) =>
    check(['x={{x}}', ...words], [1, 2], code, { budget: { parallel } }).warnings;

  it('gets a warning when it is plainly shared', () => {
    expect(warnings([], saving)).toEqual(warning('SharedOutput', '"hydra.run.dir={{trial.dir|hydra}}"'));
    expect(warnings(['--output_dir', 'out'], undefined)).toEqual(
      warning('SharedOutput', '"--output_dir={{trial.dir}}"'),
    );
  });

  it.each([
    [[], saving, 1],
    [[], HYDRA, 2],
    [['hydra.run.dir={{trial.dir}}'], saving, 2],
    [[], `${saving}\ndir: TUNELET_LOG_DIR`, 2],
    [['--output_dir=out', '--name={{trial.name}}'], undefined, 2],
    [['--output_dir=out/{{x}}'], undefined, 2],
  ])('gets none with %j', (words, code, parallel) => {
    expect(warnings(words, code, parallel)).toEqual([]);
  });
});

it.each([
  [{ file: '/data/m.csv' }, 2, 1],
  [{ tensorboard: '{{shared.dir}}/tb' }, 2, 1],
  [{ file: '../m.csv' }, 2, 1],
  [{ file: '/data/m.csv' }, 1, 0],
  [{ file: '/data/{{trial.name}}.csv' }, 2, 0],
  [{ file: 'm.csv' }, 2, 0],
])('metrics %j with %i at a time give %i SharedOutput', (metrics, parallel, count) => {
  const { warnings } = check(['{{x}}'], [1, 2], '', { metrics, budget: { parallel } });
  expect(warnings.map(({ reason }) => reason)).toEqual(Array(count).fill('SharedOutput'));
});

it.each([
  argparse('action=argparse.BooleanOptionalAction, default=True'),
  '@click.option("--x/--no-x", default=True)\n',
])('a flag for a switch that is on by default needs its opposite: %j', (code) => {
  expect(check(['{{x|flag:--x}}'], [true, false], code).warnings).toEqual(warning('ArgumentMisread', '"--no-x"'));
  expect(check(['--no-x', '{{x|flag:--x}}'], [true, false], code).warnings).toEqual([]);
  expect(check(['{{x|flag:--x}}', '--no-x'], [true, false], code).warnings).toHaveLength(1);
  expect(check(['{{x|flag:--no-x}}'], [true, false], code).warnings).toEqual([]);
});

it('a store_true that is on by default cannot be turned off', () => {
  const { warnings } = check(['{{x|flag:--x}}'], [true, false], argparse('action="store_true", default=True'));
  expect(warnings).toEqual(warning('ArgumentMisread', 'make its default False'));
});
