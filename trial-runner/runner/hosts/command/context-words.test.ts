import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parsing } from '../fixtures/parsing.ts';
import { folder } from '../fixtures/rig.ts';

const epochs = (line) => [1, 2, 3].map((epoch) => `${line(epoch)}\n`).join('');
const PHASES = `${epochs((n) => `Epoch ${n}/3\ntrain Loss: 7 Acc: 9\nval Loss: 8 Acc: ${n}`)}Best val Acc: 5\n`;
const MIXED = ['MetricAmbiguous'];

test.each([
  ['val Acc', PHASES, []],
  ['Acc', PHASES, MIXED],
  ['acc', epochs((n) => `epoch=${n} split=val acc=${n}\nepoch=${n} split=train acc=9`), MIXED],
  ['acc', epochs((n) => `epoch=${n} train acc=9\nepoch=${n} val acc=${n}`), MIXED],
  ['acc', `${epochs((n) => `{"epoch":${n},"split":"val","acc":${n}}`)}{"split":"test","acc":9}\n`, MIXED],
  ['acc', epochs((n) => `epoch=${n} train acc=${n}`), []],
  ['acc', epochs((n) => `epoch=${n} acc=${n} (best acc=9)`), []],
  ['acc', epochs((n) => `Epoch ${n} | acc: ${n} | best acc: 9`), []],
  ['acc', epochs((n) => `Epoch ${n}/3 - acc: ${n}${n < 3 ? `\nSaved best.pt (acc=${n})` : ''}`), []],
  ['acc', epochs((n) => `New best model! acc=${n}\nEpoch ${n} acc: ${n}`), []],
  ['acc', `Starting run: lr=0.1 epoch=10 batch_size=32\n${epochs((n) => `Epoch ${n}/10\nacc=${n}`)}`, []],
  ['acc', epochs((n) => `\repoch=${n} it=1 acc=${n}\repoch=${n} it=2 acc=${n}`), []],
  ['acc', epochs((n) => `epoch=${n} phase=train acc=9\nepoch=${n} phase=test acc=${n}`), MIXED],
  ['acc', `${epochs((n) => `epoch=${n} val acc=${n}`)}step=40 acc=9\n`, MIXED],
  ['acc', 'Initial validation: epoch=1 acc=1\nepoch=2 acc=2\nepoch=3 acc=3\n', []],
  ['acc', epochs((n) => `epoch=${n} val acc=${n} | train acc=9`), []],
  ['acc', epochs((n) => `epoch=${n} train acc=9 | val acc=${n}`), []],
  ['val acc', epochs((n) => `epoch=${n} val acc=${n} train acc=9`), []],
  ['acc', epochs((n) => `epoch=${n} teacher acc=9 student acc=${n}`), MIXED],
  ['acc', epochs((n) => `epoch=${n} acc=${n} (best so far: epoch=0 acc=9)`), []],
  ['acc', epochs((n) => `epoch=${n} acc=${n} (prev acc=9)`), []],
  ['acc', epochs((n) => `epoch=${n} acc=${n}\nBest so far: epoch=1 acc=9`), []],
  ['acc', epochs((n) => `epoch=${n} acc=${n}\nNew best acc=9\nsaved model-acc=0.31.ckpt`), []],
  ['acc', epochs((n) => `epoch=${n} acc=${n}${n === 3 ? '\nNew best acc=3' : ''}`), []],
  ['acc', epochs((n) => `epoch=${n} ${n === 2 ? 'saved ' : ''}acc=${n}`), []],
  ['acc', epochs((n) => `New best: epoch=${n} acc=${n}\nepoch=${n} acc=${n} loss=7`), []],
  ['acc', `Loaded checkpoint (epoch=90 acc=9)\n${epochs((n) => `epoch=${n} acc=${n}`)}`, []],
  ['acc', `epoch=10\n${epochs((n) => `Epoch ${n}/10\nacc=${n}`)}`, []],
  ['acc', `{'lr': 0.1, 'epoch': 10}\n${epochs((n) => `Epoch ${n}: acc=${n}`)}`, []],
  ['acc', `lr=0.1 epoch=10\n${epochs((n) => `acc=${n}\nepoch=${n}`)}`, []],
  ['acc', epochs((n) => `\repoch=${n} it=1 acc=8\repoch=${n} it=2 acc=9\repoch=${n} it=3 acc=${n}`), []],
  ['acc', epochs((n) => `Epoch ${n}\nacc: 8\racc: 9\racc: ${n}\r`), []],
  ['acc', [1, 2, 3].map((n) => `\repoch=${n} acc=9\repoch=${n} acc=${n}`).join(''), []],
])('%s is read once for each epoch from %j', (objective, text, reasons) => {
  const run = parsing(objective).print(text).exit();
  expect([run.curve(), run.warnings().map(({ reason }) => reason)]).toEqual([['1:1', '2:2', '3:3'], reasons]);
});

test.each([
  epochs((n) => `epoch=${n} acc=${n}\nepoch=${n} ema acc=9`),
  epochs((n) => `Epoch ${n}\nTraining...\nacc=9\nValidating...\nacc=${n}`),
  epochs((n) => `train acc=9\nacc=${n}`),
  epochs((n) => `epoch=${n} train acc=9\nValidation - acc: ${n}`),
  `${epochs((n) => `{"epoch":${n},"acc":${n}}`)}{"split":"test","acc":9}\n`,
])('two series that cannot be told apart give a warning: %j', (text) => {
  expect(parsing('acc').print(text).exit().warnings()).toMatchObject([{ reason: 'MetricAmbiguous' }]);
});

test.each([
  epochs((n) => `epoch=${n} step=${n}0 acc=9\nepoch=${n} step=${n}5 acc=${n}`),
  epochs((n) => `epoch=${n} acc=1\nepoch=${n} acc=2\nepoch=${n} acc=3\nepoch=${n} acc=4`),
  `${epochs((n) => `acc=${n}`)}Training finished: acc=4\n`,
])('one series gives no warning: %j', (text) => {
  expect(parsing('acc').print(text).exit().warnings()).toEqual([]);
});

test.each([
  ['', 0],
  ['Epoch 1 acc: 0.5\n', 1],
  ['acc=0.5\n', 1],
])('a closing best value counts after %j, with %i warnings', (text, warnings) => {
  const run = parsing('acc').print(`${text}best acc=0.9\n`).exit();
  expect([run.values().at(-1), run.warnings().length]).toEqual([0.9, warnings]);
});

test('an echoed total is no clock for a script that prints no other epoch', () => {
  expect(parsing('acc').print('seed=1 epoch=10\nacc=1\n').exit().results()).toEqual([{ seed: 1, acc: 1 }]);
  expect(parsing('acc').print('epoch=5 loss=2\nacc=1\n').exit().curve()).toEqual(['5:1']);
});

test('the hint names the validation series, not the best value', () => {
  expect(parsing('val_acc').print(PHASES).exit().parser.hint()).toContain('metric to "val Acc"');
});

test('redraws with no epoch give a warning, unless a clock counts their steps', () => {
  const text = '\rstep=1 loss=3\rstep=2 loss=2\rstep=3 loss=1\rstep=4 loss=0\n';
  expect(parsing('loss').print(text).warnings()).toMatchObject([{ reason: 'MetricAmbiguous' }]);
  const settings = { progress: { metric: 'step' } };
  const run = parsing('loss', settings).print(`Epoch 1\n${text}`).exit();
  expect([run.values(), run.warnings()]).toEqual([[3, 2, 1, 0], []]);
});

function written(text, hasCrashed = false) {
  const logDir = folder();
  const path = join(logDir, 'm.csv');
  const run = parsing('loss', { options: { logDir, file: { path } } });
  writeFileSync(path, text);
  return run.exit(hasCrashed);
}

test.each([
  ['epoch,loss\n1,0.5\n2,0.', false, [0.5], 1],
  ['epoch,loss\n1,0.5\n2,0.4', false, [0.5, 0.4], 0],
  ['epoch,loss\n1,0.5\n2,0.12', true, [0.5], 1],
  ['loss=0.5\nloss=0.4', true, [0.5], 1],
])('the last line of %j, with a crash: %s', (text, hasCrashed, values, warnings) => {
  const run = written(text, hasCrashed);
  expect([run.values(), run.warnings().length]).toEqual([values, warnings]);
});

test('a printed number that a kill has cut is not read', () => {
  expect(parsing('loss').print('loss=0.5\nloss=0.').exit(true).values()).toEqual([0.5]);
});

test.each(['epoch,phase,loss\n1,val,2\n', 'epoch,loss,loss\n1,2,3\n', 'epoch;loss\n1;0,5\n'])(
  'the hint does not suggest the file that is set: %j',
  (text) => {
    expect(written(text).parser.hint()).not.toMatch(/set metrics.file|writes there/);
  },
);
