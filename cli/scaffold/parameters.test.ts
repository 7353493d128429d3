import { expect, it } from 'vitest';
import { chooseParameters } from './parameters.ts';

const options = (defaults) =>
  Object.entries(defaults).map(([name, defaultValue]) => {
    return { name, flag: `--${name}`, defaultValue, required: false, type: /size|layers/.test(name) ? 'int' : 'float' };
  });

it.each([
  ['blend-prob', 1, 1],
  ['keep_prob', 0.8, 1],
  ['mask-ratio', 0.45, 1],
  ['ema-decay', 0.9998, 0.99999],
  ['gamma', 0.99, 0.9999],
  ['dropout', 0, 0.5],
  ['dropout', 0.7, 0.9],
  ['momentum', 0, 0.99],
  ['momentum', 0.999, 0.999],
  ['weight_decay', 0, 0.1],
  ['weight_decay', 0.5, 1],
  ['lr', 20, 200],
])('the range of %s contains its default %s, and ends by %s', (name, value, most) => {
  const [{ float }] = chooseParameters(options({ [name]: value }));
  const bounds = [0, float.min, value, float.max, most];
  expect(bounds).toEqual(bounds.toSorted((a, b) => a - b));
  expect(float.min).toBeLessThan(float.max);
});

it('picks a handful from many, the learning rate first', () => {
  const many = Object.fromEntries(Array.from({ length: 29 }, (_, index) => [`noise${index}`, 0.3]));
  const known = { layers: 2, momentum: 0.9, batch_size: 8, dropout: 0.1, weight_decay: 0.01, lr: 0.1 };
  const names = (defaults) => chooseParameters(options(defaults)).map(({ name }) => name);
  expect(names({ ...many, ...known })).toEqual(['lr', 'weight_decay', 'dropout', 'batch_size', 'momentum']);
  expect(names({ ...many, lr: 0.1 })).toEqual(['lr', 'noise0', 'noise1']);
});

it('tunes nothing that sets how long a script runs or how it is scored', () => {
  const names = ['seed', 'epochs', 'log-interval', 'num_workers', 'min_lr', 'eval_batch_size', 'val_ratio', 'adam_eps'];
  expect(chooseParameters(options({ ...Object.fromEntries(names.map((name) => [name, 2])), step_size: 30 }))).toEqual(
    [],
  );
});
