import { expect, test } from 'vitest';
import { parsing } from '../fixtures/parsing.ts';

const CONFIG = { options: { config: '{"lr": 0.1}' } };
const printed = (text, objective = 'loss', settings = {}) =>
  parsing(objective, { ...CONFIG, ...settings })
    .print(text)
    .exit();

test('a line of name: value pairs gives its metrics and its epoch', () => {
  expect(printed('Total params: 3\nEpoch 1 - loss: 0.5 - acc: 0.9\nEpoch 2 - loss: 0.4 - acc: 1\n').results()).toEqual([
    { epoch: 1, loss: 0.5, acc: 0.9 },
    { epoch: 2, loss: 0.4, acc: 1 },
  ]);
});

test.each([
  ['quotes and tensors', 'loss="0.5"\nloss=tensor([0.4])\n'],
  ['a spread', 'loss=0.5+/-0.01\nloss=0.4+/-0.01\n'],
  ['one pair a line', 'loss: 0.5\nlr: 0.1\nacc: 1\nloss: 0.4\nlr: 0.1\nacc: 1\n'],
  ['both forms, the plain one first', 'loss=0.5\nloss: 0.5\nloss=0.4\nloss: 0.4\n'],
  ['both forms, the plain one last', 'Epoch 1 - loss: 0.9\nloss=0.5\nEpoch 2 - loss: 0.8\nloss=0.4\n'],
  [
    'batches in the loose form',
    'Epoch 1 batch 1 loss: 3\nEpoch 1 batch 2 loss: 2\nloss=0.5\nEpoch 2 batch 1 loss: 1\nloss=0.4\n',
  ],
  [
    'other series',
    'Train loss: 9 | Val loss: 8\nloss: 0.5\nBest loss: 7\nNew best! loss: 6\nloss: 0.4\nTest - loss: 5\n',
  ],
  ['a Namespace', 'Namespace(lr=0.1, loss=inf)\nloss=0.5\nloss=0.4\n'],
  [
    'a Namespace after a log prefix',
    "INFO:root:args argparse.Namespace(loss=1.0, extra={'loss': 2})\nloss=0.5\nloss=0.4\n",
  ],
  ['a dataclass', 'Run(model=Net(depth=2), loss=1.0)\nloss=0.5\nloss=0.4\n'],
  ['a repr over several lines', 'Using TrainingArguments(\nbetas=(0.9, 0.99),\nloss=1.0,\n)\nloss=0.5\nloss=0.4\n'],
  ['a repr from pprint', 'Config(depth=1,\n       loss=1.0)\nloss=0.5\nloss=0.4\n'],
  ['a config as a dict', "{'lr': 0.1, 'loss': inf}\n{'lr': 0.1, 'loss': 0.5}\n{'lr': 0.1, 'loss': 0.4}\n"],
  ['a config with a text value', '{"lr": 0.1, "loss": 1.0, "model": "big"}\n{"loss": 0.5}\n{"loss": 0.4}\n'],
  ['a config with a pair on each line', 'loss = inf\nlr = 0.1\nloss=0.5\nloss=0.4\n'],
  ['a bracket in a string', "Namespace(name='a)', loss=1.0)\nloss=0.5\nloss=0.4\n"],
  ['results in a class that has the parameters too', 'Run(lr=0.1, loss=0.5)\nRun(lr=0.1, loss=0.4)\n'],
  ['two echoes', 'Config: depth=2 loss=1.0\nloss = inf\nloss=0.5\nloss=0.4\n'],
  ['results that repeat their settings, between loose lines', 'seed=1 loss=0.5\nloss: 9\nseed=1 loss=0.4\nloss: 8\n'],
  ['a config as pairs', 'Config: depth=2 loss=1.0\nloss=0.5\nloss=0.4\n'],
  ['a config as YAML', 'loss: 1.0\nloss=0.5\nloss=0.4\n'],
  ['YAML before epochs', 'loss: 1.0\nEpoch 1 - loss: 0.5\nEpoch 2 - loss: 0.4\n'],
  ['YAML before lines like its own', 'model:\n  loss: 1.0\nlr: 0.1\n\nStarting\nloss: 0.5\nloss: 0.4\n'],
  ['results in a dataclass', 'EvalResult(lr=0.1, loss=0.5)\nEvalResult(lr=0.1, loss=0.4)\n'],
  ['results in a class of any name', 'Row(loss=0.5)\nRow(loss=0.4)\n'],
  ['results that repeat their settings', 'batch_size=8 loss=0.5\nbatch_size=8 loss=0.4\n'],
])('%s', (_, text) => {
  const run = printed(text);
  expect([run.values(), run.warnings()]).toEqual([[0.5, 0.4], []]);
});

test.each(['Namespace(lr=0.1, loss=inf)\n', 'Run(lr=0.1, loss=1.0)\n', 'lr: 0.1\nloss: 1.0\nmodel: big\n'])(
  '%j alone is no result',
  (text) => {
    expect(printed(text).results()).toEqual([]);
  },
);

test.each(['loss: 0.5\n', 'lr: 0.1\nloss: 0.5\n', 'params: lr=0.1 loss=0.5\n'])('%j alone is the result', (text) => {
  expect(printed(text).values()).toEqual([0.5]);
});

test('a run that diverges at once still has that result', () => {
  expect(printed('loss=inf\nloss=inf\n').values()).toEqual([Infinity, Infinity]);
  expect(printed('lr=0.1 loss=nan\n').values()).toEqual([NaN]);
});

test('a closing line may repeat the settings', () => {
  expect(printed('Epoch 1 - loss: 9\nseed=1 loss=0.5\n').values()).toEqual([0.5]);
});

test('a name may have spaces', () => {
  expect(printed('Train Loss: 0.4 | Val Loss: 0.5\n', 'Val Loss').values()).toEqual([0.5]);
});

test('patterns, a file of lines and a sweep without an objective take nothing from the loose forms', () => {
  const text = 'Epoch 1 - loss: 0.9\nchecked loss: 0.5\na="2" b=3\n';
  const metrics = { patterns: ['checked (?<name>loss): (?<value>\\S+)'] };
  expect(printed(text, 'loss', { metrics }).results()).toEqual([{ loss: 0.5, b: 3 }]);
  expect(printed(text, 'loss', { options: { file: { path: '/no/such/metrics.json' } } }).results()).toEqual([]);
  expect(parsing(undefined).print(text).exit().results()).toEqual([{ b: 3 }]);
});

test('an epoch on a line of its own goes with the results under it', () => {
  expect(printed('Epoch 1/2\n-----\nloss=0.5\nEpoch 2/2\n-----\nloss=0.4\n').curve()).toEqual(['1:0.5', '2:0.4']);
  expect(printed('loss: 0.5\nepoch: 1\nloss: 0.4\nepoch: 2\n').curve()).toEqual(['1:0.5', '2:0.4']);
  expect(printed('loss=0.5\nEpoch 1 done\nloss=0.4\nEpoch 2 done\n').curve()).toEqual(['1:0.5', '2:0.4']);
});

test('a held result comes with the next epoch, at a ready, or after a while', () => {
  const count = ({ parser }) => parser.iterations.count;
  const run = parsing('loss').print('Epoch 1 - loss: 0.5\n');
  expect(count(run)).toBe(0);
  expect(count(run.print('Epoch 2/9\n'))).toBe(1);
  expect(count(run.print('Epoch 2 - loss: 0.4\n'))).toBe(2);
  expect(parsing('loss').print('loss: 9\ntunelet:ready 1\nloss: 0.5\ntunelet:ready 2\n').values()).toEqual([0.5]);
  const steps = parsing('loss').print('step 1 loss: 2\nstep 2 loss: 1\n');
  steps.parser.poll(performance.now() + 3000);
  expect(count(steps)).toBe(2);
});

test('a closing line that repeats the last result only adds its digits', () => {
  expect(printed('Epoch 1 - loss: 0.9\nEpoch 2 - loss: 0.512\nloss=0.51234\n').values()).toEqual([0.9, 0.51234]);
  expect(printed('Epoch 1 - loss: 0.9\nEpoch 2 - loss: 0.512\nloss=0.3\n').values()).toEqual([0.9, 0.512, 0.3]);
});

test('with a budget of one result, the epochs before a closing line do not use it up', () => {
  expect(printed('Epoch 1 - loss: 0.9\nEpoch 2 - loss: 0.5\nloss=0.3\n', 'loss', { iterations: 1 }).values()).toEqual([
    0.3,
  ]);
});

test('two series under one name are never mixed in silence', () => {
  const phases = printed(
    [1, 2].map((epoch) => `Epoch ${epoch} [train] loss: 9\nEpoch ${epoch} [val] loss: ${epoch}\n`).join(''),
  );
  expect([phases.curve(), phases.warnings()]).toMatchObject([['1:1', '2:2'], [{ reason: 'MetricAmbiguous' }]]);
  const forms = printed('Epoch 1 - loss: 9\nEpoch 2 - loss: 8\nloss=2\nEpoch 3 - loss: 7\nloss=1\n');
  expect([forms.values(), forms.warnings()]).toMatchObject([[9, 8, 2, 1], [{ reason: 'MetricAmbiguous' }]]);
});

test('a number that can be read in two ways gives a warning with its line', () => {
  const run = printed('loss=900 size=1,5\nepoch=2 loss=12,345\n');
  expect(run.values()).toEqual([900]);
  expect(run.warnings()).toEqual([
    { reason: 'MetricUnreadable', message: expect.stringContaining('"epoch=2 loss=12,345"') },
  ]);
});

test.each(['A(', 'a: ', 'Epoch 1', '[', '1/', '| ', 'best a', 'a=1 a=2 ', ' ', 'loss ', 'a.', '-'])(
  'a megabyte of %j is parsed',
  (unit) => {
    const run = unit.repeat((2 ** 20 - 100) / unit.length);
    const text = [`${run}!`, `\r1/2 [00:00 ${run}`, `Epoch 1 ${run} loss: 2`, `X(a=${run}`, 'done', 'loss=1'].join(
      '\n',
    );
    expect(printed(text).values().at(-1)).toBe(1);
  },
);
