import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../fixtures/rig.ts';
import { OutputParser } from './output-parser.ts';

const LOSS = { objectives: [{ metric: 'loss' }] };

function finish(parser) {
  while (parser.readFile());
  parser.flush();
  return parser.iterations.closed.map(({ metrics }) => Object.fromEntries(metrics));
}

function parse(text, settings = LOSS) {
  const parser = new OutputParser(settings);
  parser.onOutput(Buffer.from(text), 'stdout');
  return finish(parser);
}

const TWO = [
  { loss: 1, acc: 5 },
  { loss: 2, acc: 6 },
];

test.each([
  ['the objective last', 'acc=5\nloss=1\nacc=6\nloss=2'],
  ['the objective first', 'loss=1\nacc=5\nloss=2\nacc=6\n'],
  ['carriage returns and colours', '\x1b[32mloss\x1b[0m=1 acc=5\rloss=2 acc=6\r\n'],
  ['a broken line between good ones', '{"loss": 1, "acc": 5}\n{"loss": 9, "ac\n{"loss": "2", "acc": 6}\n'],
  ['a line over the limit', `loss=1 acc=5\nloss=9 ${'x'.repeat(2 ** 20)}\nloss=2 acc=6\n`],
  ["torchrun's ranks", '[default1]:loss=9\n[default0]:loss=1 acc=5[default10]:loss=9\n[default0]:loss=2 acc=6\n'],
])('%s', (_, text) => {
  expect(parse(text)).toEqual(TWO);
});

test('equal lines are a plateau, unless they name the same step', () => {
  expect(parse('loss=1\nloss=1\nloss=1\n')).toHaveLength(3);
  expect(parse('step=1 loss=1\nstep=2 loss=1\nstep=1 loss=1\nstep=2 loss=1\n').map(({ step }) => step)).toEqual([1, 2]);
});

test('with no objective, each line with a number is an iteration', () => {
  expect(parse('hello\na=1\n{"note": "x"}\nb=2\n', { objectives: [] })).toEqual([{ a: 1, note: 'x' }, { b: 2 }]);
});

test('patterns add to the built-in forms', () => {
  const metrics = { patterns: ['(?<name>loss): (?<value>\\S+)'] };
  expect(parse('loss: 1 acc=5\nloss: soon\nloss: 2 acc=6\n', { ...LOSS, metrics })).toEqual(TWO);
});

test('endless names are capped, and the objective is still kept', () => {
  const [only] = parse(`${Array.from({ length: 3000 }, (_, index) => `m${index}=1\n`).join('')}loss=7\n`);
  expect(Object.keys(only)).toHaveLength(1025);
  expect(only.loss).toBe(7);
});

test("a file is followed from this attempt's start, through half-written lines", () => {
  const file = join(folder({ log: 'loss=9\n' }), 'log');
  const parser = new OutputParser(LOSS, { file: { path: file } });
  appendFileSync(file, 'loss=1 acc=5\nlo');
  parser.readFile();
  appendFileSync(file, 'ss=2 acc=6');
  expect(finish(parser)).toEqual(TWO);
});

test('a file may be rewritten each time, as indented JSON', () => {
  const file = join(folder(), 'metrics.json');
  const parser = new OutputParser(LOSS, { file: { path: file } });
  for (const metrics of TWO) {
    parser.readFile();
    writeFileSync(file, JSON.stringify(metrics, null, 2));
  }
  expect(finish(parser)).toEqual(TWO);
});

test('an iteration that is both printed and written counts once', () => {
  const file = join(folder(), 'log');
  const parser = new OutputParser(LOSS, { file: { path: file } });
  parser.onOutput(Buffer.from('loss=1\nloss=2\n'), 'stderr');
  writeFileSync(file, 'loss=1 acc=5\nloss=2 acc=6\n');
  expect(finish(parser)).toEqual(TWO);
});
