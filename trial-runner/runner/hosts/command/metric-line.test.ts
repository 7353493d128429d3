import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseMetricLine, readMetricLine } from './metric-line.ts';

const parse = (line) => Object.fromEntries(parseMetricLine(line));

test.each([
  ['loss=-7.5e-05', { loss: -7.5e-5 }],
  ['loss=888', { loss: 888 }],
  ['loss=.98', { loss: 0.98 }],
  ['loss=1.2e+32', { loss: 1.2e32 }],
  ['eval/loss=0.3', { 'eval/loss': 0.3 }],
  ['epoch=3, top-1 = 91.5% 損失=2.', { epoch: 3, 'top-1': 91.5, 損失: 2 }],
  [
    'a=nan b=-inf c=Infinity done=True; the end is loss=0.5.',
    { a: NaN, b: -Infinity, c: Infinity, done: true, loss: 0.5 },
  ],
  ["loss=tensor(0.5, device='cuda:0')", { loss: 0.5 }],
  ['50%|█████| 5/10 [00:01<00:01, 4.2it/s, loss=0.25]', { loss: 0.25 }],
  ['v=1.2.3 t=12ms at=12:30 day=2024-01-02 n=3/10 --lr=0.1 x==1 mode=info', {}],
  ['{"a": 0.5, "b": "0.5", "c": NaN, "d": -Infinity}', { a: 0.5, b: 0.5, c: NaN, d: -Infinity }],
  ['{"val": {"top 1": 1}, "note": "loss=3", "l": [1, null]}', { 'val/top 1': 1, note: 'loss=3', l: [1, null] }],
  ["{'loss': '0.69', 'lr': 5e-05, 'norm': nan, 'x': None}", { loss: 0.69, lr: 5e-5, norm: NaN, x: null }],
  ["{'a': np.float64(0.5), 'b': tensor(1., device='cuda:0', grad_fn=<MeanBackward0>)}", { a: 0.5, b: 1 }],
  [`{'it\\'s': (1, 2), 3: "\\u00e9"}`, { "it's": [1, 2], 3: 'é' }],
  ["INFO epoch=1 {'loss': 2} acc=3", { epoch: 1, loss: 2, acc: 3 }],
  ['{"loss": 0.5, "note": "acc=1', {}],
  ['{"a": {"loss": 1}', {}],
  ['{"loss": 0.5 "acc": 1}', {}],
  [
    "loss=12,345.6 a=1,234,567 b=1_000 c=1'234.5 d=1\u202f234",
    { loss: 12345.6, a: 1234567, b: 1000, c: 1234.5, d: 1234 },
  ],
  ['loss=0.5,acc=1,lr=1e-3, n=2', { loss: 0.5, acc: 1, lr: 0.001, n: 2 }],
  ['loss=−0.5 lr=1e−3', { loss: -0.5, lr: 0.001 }],
  ['a=0.5+/-0.01 b=0.5±0.01 c=0.5 +/- 0.01 d=0.5+-0.01', { a: 0.5, b: 0.5, c: 0.5, d: 0.5 }],
  [`a="0.5" b='0.5' c=[0.5] d=Decimal('0.5') e="adam"`, { a: 0.5, b: 0.5, c: 0.5, d: 0.5 }],
  ["a=tensor([0.5]) b=tensor([[0.5]], device='cuda:0') c=Array(0.5, dtype=float32)", { a: 0.5, b: 0.5, c: 0.5 }],
  ['loss: tf.Tensor(0.5, shape=(), dtype=float32)', { loss: 0.5 }],
  ["{'a': tensor([0.5]), 'b': tensor([1, 2]), 'c': Fraction(1, 3)}", { a: 0.5, b: [1, 2], c: null }],
  [
    "{'a': <tf.Tensor: shape=(), dtype=float32, numpy=0.5>, 'b': tf.Tensor(1.5, shape=(), dtype=f)}",
    { a: 0.5, b: 1.5 },
  ],
  ['Epoch 1 - loss: 0.5 - acc: 0.9', { epoch: 1, loss: 0.5, acc: 0.9 }],
  ['Epoch [2/10], Step [100/600], Loss: 0.25', { epoch: 2, step: 100, Loss: 0.25 }],
  ['epoch=3/10 loss:0.5 acc:\t91%', { epoch: 3, loss: 0.5, acc: 91 }],
  ['3/3 - 0s - 95ms/step - loss: 0.66 - val_loss: nan', { loss: 0.66, val_loss: NaN }],
  ['[2031-01-02 10:11:12,345][__main__][INFO] - Epoch: 4 val_loss: 0.5', { epoch: 4, val_loss: 0.5 }],
  ['10:11:12 INFO loss: 0.5 on cuda:0 at train.py:70', { loss: 0.5 }],
  ['Train loss: 0.4 | Val loss: 0.5', { 'Train loss': 0.4, 'Val loss': 0.5 }],
  ['Best val_loss: 0.3 in the best epoch: 2', { 'Best val_loss': 0.3 }],
  ['mode=train loss: 0.5', { loss: 0.5 }],
  ['Epoch 1: train loss: 0.4 val loss: 0.5', { epoch: 1, 'train loss': 0.4, 'val loss': 0.5 }],
])('%s', (line, metrics) => {
  expect(parse(line)).toEqual(metrics);
});

test.each([
  ...['0,5', '12,345', '1.234,5', '1,2,3', '0.5,0.6', '0,123.5', '1 234', '1 234.5', '1.2k', '3M', '1.2 M', '3/10'],
  ...['98 / 100', '0x1F', '2^10', '1.5 x 10^-3', '1.5×10⁻³', '0.51…', '"0,5"', 'Fraction(1, 3)', 'exp(2)'],
  ...['tensor([0.5, 0.6])', 'tensor([[0.5], [0.6]])', '[0.5 0.6]'],
])('%s is not read as a number', (value) => {
  for (const line of [`loss=${value}`, `loss: ${value} - acc: none`]) {
    expect(parse(line)).toEqual({});
    expect(readMetricLine(line).unclear).toEqual(['loss']);
  }
});

const names = fc.stringMatching(/^[a-zé_][a-z0-9_/.-]{0,12}$/);
const records = fc.uniqueArray(fc.tuple(names, fc.double()), { selector: ([name]) => name, minLength: 1 });
const digits = (value) => (Object.is(value, -0) ? '-0.0' : String(value));
const python = (value) => digits(value).replace('Infinity', 'inf').replace('NaN', 'nan');
const forms = [
  (pairs) => pairs.map(([name, value]) => `${name}=${python(value)}`).join(' '),
  (pairs) => `[INFO] ${pairs.map(([name, value]) => `${name} = ${digits(value)}`).join(', ')}`,
  (pairs) => `{${pairs.map(([name, value]) => `"${name}":${digits(value)}`)}}`,
  (pairs) => `{${pairs.map(([name, value]) => `"${name}": "${digits(value)}"`)}}`,
  (pairs) => `10%|█ | {${pairs.map(([name, value]) => `'${name}': np.float64(${python(value)})`).join(', ')}}`,
];

test('any numbers come back exactly, in each form', async () => {
  const property = fc.property(records, fc.constantFrom(...forms), (pairs, form) => {
    expect([...parseMetricLine(form(pairs))]).toEqual(pairs);
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test('an object that is truncated gives nothing', async () => {
  const property = fc.property(records, fc.constantFrom(...forms.slice(2)), fc.nat(), (pairs, form, cut) => {
    const line = form(pairs);
    expect(parse(line.slice(0, cut % line.length))).toEqual({});
  });
  await fc.assert(property, { seed: 2, numRuns: 1000 });
});

test('noise never throws, and never hides a pair before it', async () => {
  const unit = fc.constantFrom(...'{}[]()<>"\':,=\\ .-e1x', 'nan', '__proto__', '{"', '\ud800');
  const property = fc.property(fc.string({ unit, maxLength: 60 }), (noise) => {
    expect(parseMetricLine(`loss=1 ; ${noise}`).get('loss')).toBe(1);
  });
  await fc.assert(property, { seed: 3, numRuns: 3000 });
});

// A search that is quadratic in the line would take hours over these.
const UNITS = [
  'a',
  'a=',
  '1',
  ' ',
  '{"a":',
  '"\\',
  '<',
  'a=(',
  'a.',
  'a:',
  'a ',
  'a:1 ',
  '1,',
  ',111',
  'epoch ',
  '1_',
  '[',
];
test.each(UNITS)('a megabyte of %j is parsed', (unit) => {
  const run = unit.repeat(2 ** 20 / unit.length);
  for (const line of [`${run}!=`, `${run}: 1`, `1${run}=1`, `x=${run}!`, `{"x":${run}`, `{"x":"${run}z"}`]) {
    expect(parseMetricLine(`loss=1 ; ${line}`).get('loss')).toBe(1);
  }
});
