import { expect, test } from 'vitest';
import { parsing } from '../../fixtures/parsing.ts';

const range = (length) => Array.from({ length }, (_, index) => index);
const tqdm = (label, at, total, postfix = '') =>
  `\r${label}: ${Math.round((100 * at) / total)}%|██  | ${at}/${total} [00:00<00:00, 9.04it/s${postfix && `, ${postfix}`}]`;

/** As Lightning draws it. An epoch whose value is undefined has no validation. */
function lightning(values, atValidation = () => '') {
  const validation = (label) =>
    range(3)
      .map((at) => `${tqdm(`${label} DataLoader 0`, at, 2)}\x1b[A\n`)
      .join('');
  let shown = '';
  const epochs = values.map((value, epoch) => {
    const draw = (at) => tqdm(`Epoch ${epoch}`, at, 3, `v_num=0, train_loss=${epoch}.${at}${shown}`);
    const reset =
      epoch === 0 ? '\rTraining: |   | 0/? [00:00<?, ?it/s]' : draw(0).replace(`Epoch ${epoch}`, `Epoch ${epoch - 1}`);
    const training = reset + range(4).map(draw).join('');
    if (value === undefined) return training + draw(3);
    shown = `, val_loss=${value.toFixed(3)}`;
    return `${training}\n${validation('Validation')}${atValidation(value)}${draw(3)}${draw(3)}`;
  });
  return `${validation('Sanity Checking')}${atValidation(5)}${epochs.join('')}\`Trainer.fit\` stopped.\n`;
}

const TABLE = '┏━━━┳━━━┓\n┃  Validate metric  ┃  DataLoader 0  ┃\n┡━━━╇━━━┩\n│  val_loss  │  0.25  │\n└───┴───┘\n';

test("Lightning's bar gives one result for each validation, also when two are equal", () => {
  const run = parsing('val_loss')
    .print(lightning([0.9, 0.7, 0.7, 0.7]) + TABLE)
    .exit();
  expect([run.curve(), run.warnings()]).toEqual([['0:0.9', '1:0.7', '2:0.7', '3:0.7'], []]);
  expect(run.results().map(({ train_loss }) => train_loss)).toEqual([0.3, 1.3, 2.3, 3.3]);
  expect(
    parsing('val_loss')
      .print(lightning([undefined, 0.7, undefined, 0.7, undefined]))
      .exit()
      .curve(),
  ).toEqual(['1:0.7', '3:0.7']);
});

test('an epoch is given as soon as the next one starts, and one that a crash cuts short is not', () => {
  const text = lightning([0.9, 0.7, 0.5]);
  const run = parsing('val_loss').print(text.slice(0, text.indexOf('Epoch 2: 67%')));
  expect(run.parser.iterations.count).toBe(2);
  expect(run.exit(true).curve()).toEqual(['0:0.9', '1:0.7']);
});

test.each(['=', ': '])('a line with %j replaces the bar, and is no result in the sanity check', (separator) => {
  const run = parsing('val_loss')
    .print(lightning([0.9123, 0.7123], (value) => `val_loss${separator}${value}\n`))
    .exit();
  expect([run.curve(), run.warnings()]).toEqual([['0:0.9123', '1:0.7123'], []]);
});

test.each([[[0.5, 0.6, 0.8]], [[0.5, 0.5, 0.5]]])("a bar that shows %j under the next epoch's label", (values) => {
  const draw = (epoch, at, value) => `\rEpoch ${epoch}: ${at}/3 [5.06it/s, v_num=0${value ? `, acc=${value}` : ''}]`;
  const epochs = values.map((_, epoch) =>
    range(3)
      .map((at) => draw(epoch, at, values[epoch - 1]))
      .join(''),
  );
  const run = parsing('acc')
    .print(`${epochs.join('')}${draw(2, 3, values[2])}\n`)
    .exit();
  expect(run.curve()).toEqual(values.map((value, epoch) => `${epoch}:${value}`));
});

test("Keras gives each epoch's closing values, and evaluate gives none", () => {
  const draw = (at, metrics, total = 3) =>
    `\r\x1b[1m${at}/${total}\x1b[0m \x1b[32m━━━━\x1b[0m 0s 63ms/step - ${metrics}`;
  const epoch = (number) => {
    const running = [1, 2, 3].map((at) => draw(at, `loss: 9.${at}`)).join('\b\b\b');
    const callback = `\nEpoch ${number}: val_loss improved from 9 to 8, saving model\n\b\b\b`;
    return `Epoch ${number}/2\n${running}${callback}${draw(3, `loss: 0.${number} - val_loss: 0.5`)}\n`;
  };
  const verbose = `${epoch(1)}${epoch(2)}${draw(3, 'loss: 7')}\n`;
  const quiet = `${[1, 2].map((n) => `Epoch ${n}/2\n3/3 - 1s - 95ms/step - loss: 0.${n} - val_loss: 0.5\n`).join('')}2/2 - 0s - loss: 7\n`;
  for (const text of [verbose, quiet]) {
    expect(parsing('loss').print(text).exit().results()).toEqual(
      [1, 2].map((n) => ({ epoch: n, loss: n / 10, val_loss: 0.5 })),
    );
    expect(parsing('val_loss').print(text).exit().curve()).toEqual(['1:0.5', '2:0.5']);
  }
});

const pass = (label, last) =>
  tqdm(label, 0, 2) + [0, 1, 2].map((at) => tqdm(label, at, 2, `loss=${last + 2 - at}`)).join('');

test.each([
  ['a running value', `${pass('Epoch 1', 5)}\n${pass('Epoch 2', 4)}\n`],
  ['bars that are erased', `${pass('Epoch 1', 5)}\r    \r${pass('Epoch 2', 4)}\r    \r`],
  ['a header above each bar', `Epoch 1/2\n${pass('', 5)}\nEpoch 2/2\n${pass('', 4)}\n`],
  ['a line after each bar', `${pass('Epoch 1', 8)}\nloss=5\n${pass('Epoch 2', 7)}\nloss=4\n`],
  ['a line straight after the bar', `${pass('Epoch 1', 8)}loss=5\n${pass('Epoch 2', 7)}loss=4\n`],
  [
    'a bar for training and one for validation',
    [1, 2].map((n) => `${pass(`Epoch ${n} train`, 9)}\n${pass(`Epoch ${n} val`, 6 - n)}\n`).join(''),
  ],
  [
    'one bar with the epoch in its postfix',
    [1, 2].flatMap((n) => [n - 1, n].map((at) => tqdm('', at, 2, `epoch=${n}, loss=${6 - n}`))).join(''),
  ],
  [
    'a bar over the epochs',
    tqdm('Epochs', 0, 2) +
      [1, 2].flatMap((n) => [n - 1, n].map((at) => tqdm('Epochs', at, 2, `loss=${6 - n}`))).join(''),
  ],
  [
    'the same, with its postfix set after the tick',
    [[0], [1], [1, 'loss=5'], [2, 'loss=5'], [2, 'loss=4']]
      .map(([at, postfix]) => tqdm('Epochs', at, 2, postfix))
      .join(''),
  ],
  [
    'a value that stays the same for a whole pass',
    [1, 2].flatMap((n) => [0, 1].map((at) => tqdm(`Epoch ${n}`, at, 2, `loss=${6 - n}`))).join(''),
  ],
  [
    'a bar without a picture',
    [1, 2].flatMap((n) => [1, 2].map((at) => `Epoch ${n} batch ${at}/2 loss=${8 - n - at}\r`)).join(''),
  ],
  ['results that end with a carriage return', 'epoch 1/2 loss=5\repoch 2/2 loss=4\r'],
  ['results that look like bars, each on its own line', 'epoch=1 1/2 [3it/s] loss=5\r\nepoch=2 2/2 [3it/s] loss=4\r\n'],
])('%s', (_, text) => {
  expect(parsing('loss').print(text).exit().curve()).toEqual(['1:5', '2:4']);
});

test('one line before all the bars does not hide them', () => {
  expect(
    parsing('loss')
      .print(`loss=9\n${pass('Epoch 1', 5)}\n${pass('Epoch 2', 4)}\n`)
      .exit()
      .values(),
  ).toEqual([9, 5, 4]);
});

test('without an objective, a pass is still one result', () => {
  expect(
    parsing(undefined)
      .print(`${pass('Epoch 1', 5)}\n${pass('Epoch 2', 4)}\n`)
      .exit()
      .results()
      .map(({ loss }) => loss),
  ).toEqual([5, 4]);
});

test("Lightning's Rich bar gives its last epoch, with a warning, and a table gives its rows", () => {
  const indent = ' '.repeat(50);
  const bar = `Epoch 3/3  ━━━━━ 4/4 0:00:00 • 0:00:00 22.59it/s v_num: 0 val_loss:\n${indent}0.512\n${indent}acc: 0.400\n`;
  const run = parsing('val_loss')
    .print(bar + TABLE)
    .exit();
  expect(run.results()).toEqual([{ epoch: 3, v_num: 0, val_loss: 0.512, acc: 0.4 }]);
  expect(run.warnings()).toEqual([
    { reason: 'MetricsLate', message: expect.stringMatching(/4 epochs gave one result.*CSVLogger/) },
  ]);
  expect(parsing('val_loss').print(TABLE).exit().values()).toEqual([0.25]);
});
