import { expect, test } from 'vitest';
import { configText } from '../config.ts';
import { expandCommand } from './placeholders.ts';

const expand = (command, parameters) =>
  expandCommand(command, { sharedDir: '/s', experimentName: 'sweep', config: configText({ floats: [] }, parameters) });

test.each([
  [['{{x|flag:--x}}'], true, ['--x']],
  [['-v', '{{ x | flag: --x }}'], false, ['-v']],
  [['--x', '{{x|flag:--x}}'], null, ['--x']],
  [['-c', 'run {{x|flag:--x}} --lr 1'], false, ['-c', 'run  --lr 1']],
  [['--x={{x|optional}}'], null, []],
  [['--x={{x|optional}}'], 0, ['--x=0']],
  [['--x={{x|optional}}'], '', ['--x=']],
  [['--x={{x|optional}}'], false, ['--x=false']],
  [['--x', '{{x|optional}}', '--y'], null, ['--y']],
  [['--x', '{{x}}', '--y'], undefined, ['--y']],
  [['--verbose', '{{x|optional}}'], null, ['--verbose']],
  [
    ['--x', '{{x|spread}}'],
    [64, 'a b', [1]],
    ['--x', '64', 'a b', '[1]'],
  ],
  [['--x', '{{x|spread}}', '--y'], [], ['--x', '--y']],
  [['--x', '{{x|spread}}', '--y'], null, ['--y']],
  [['--x', '{{x|spread}}'], 3, ['--x', '3']],
  [['--x={{x|spread}}'], [1, 2], ['--x=1', '--x=2']],
  [['--x', '{{x}}', '--y={{x}}'], -1.25e-7, ['--x', '-0.000000125', '--y=-1.25e-7']],
  [['{{x|spread}}'], [-1e-7, -1.5e21, '-2e-7'], ['-0.0000001', '-1500000000000000000000.0', '-2e-7']],
  [['x={{x|hydra|optional}}'], null, []],
  [['{{x|json}}'], 'a', ['"a"']],
  [['{{x}}'], [{ $float: 4 }, 4, { a: { $float: '-inf' } }], ['[4.0,4,{"a":-Infinity}]']],
  [['{{x|spread}}'], ['{{x}}', '$&'], ['{{x}}', '$&']],
])('%j with %j gives %j', (command, x, expected) => {
  expect(expand(command, x === undefined ? {} : { x })).toEqual(expected);
});

test('an option is left out with its value when their names differ only in spelling', () => {
  expect(expand(['--weight-decay', '{{optimizer/weight_decay}}', '--a'], {})).toEqual(['--a']);
});

test('a name with a bar in it is still a name', () => {
  const command = ['{{a|b}}', '{{a|optional}}', '{{c|d|spread}}', '{{a|inactive}}'];
  expect(expand(command, { a: 0, 'a|b': 1, 'a|optional': 2, 'c|d': [3, 4] })).toEqual(['1', '2', '3', '4']);
});

test("experiment.name is the experiment's, unless the config has that key", () => {
  expect(expand(['{{experiment.name}}'], {})).toEqual(['sweep']);
  expect(expand(['{{experiment.name}}'], { 'experiment.name': 'own' })).toEqual(['own']);
});
