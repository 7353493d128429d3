import { expect, test } from 'vitest';
import { losses, Optimizer, optimizers, schedules, selectDevice, tf } from './index.ts';

await selectDevice('auto');

const START = [1, -2, 0.5];
const bowl = (point) => () => tf.sum(tf.mul(tf.square(point), [1, 3, 10]));

function descend(rule, options, updates) {
  const point = tf.variable(tf.tensor(START));
  const optimizer = new Optimizer(optimizers.build(rule), { ...rule, weightDecay: 0, ...options });
  for (let done = 0; done < updates; done++) optimizer.minimize(bowl(point), new Map([['point', point]]));
  return point.arraySync();
}

const near = (values) => values.map((value) => expect.closeTo(value, 4));

test.each([
  [{ name: 'sgd' }, () => tf.train.sgd(0.01)],
  [{ name: 'sgd', momentum: 0.8 }, () => tf.train.momentum(0.01, 0.8)],
  [{ name: 'sgd', momentum: 0.8, nesterov: true }, () => tf.train.momentum(0.01, 0.8, true)],
  [{ name: 'rmsprop', decay: 0.7 }, () => tf.train.rmsprop(0.01, 0.7, 0, 1e-7)],
  [{ name: 'adam', beta1: 0.8, epsilon: 0.5 }, () => tf.train.adam(0.01, 0.8, 0.999, 0.5)],
])('%j follows the path of tf.train', (rule, theirs) => {
  const [point, reference] = [tf.variable(tf.tensor(START)), theirs()];
  for (let done = 0; done < 20; done++) reference.minimize(bowl(point), false, [point]);
  expect(descend(rule, { lr: 0.01 }, 20)).toEqual(near(point.arraySync()));
});

test('clipping bounds the norm of a gradient, and decay shrinks the weights beside it', () => {
  const gradient = [2, -12, 10];
  const expected = START.map((weight, at) => 0.95 * weight - (0.1 * 2 * gradient[at]) / Math.hypot(...gradient));
  expect(descend({ name: 'sgd' }, { lr: 0.1, clipNorm: 2, weightDecay: 0.5 }, 1)).toEqual(near(expected));
});

test("cross-entropy with smoothing equals TensorFlow.js's", () => {
  const [labels, logits] = [tf.tensor([2, 0]), tf.tensor([1, -2, 0.5, 3, 90, -4], [2, 3])];
  const theirs = tf.losses.softmaxCrossEntropy(tf.oneHot(tf.cast(labels, 'int32'), 3), logits, undefined, 0.1);
  const ours = losses.build({ name: 'softmaxCrossEntropy', labelSmoothing: 0.1 }).of(labels, logits);
  expect(ours.arraySync()).toBeCloseTo(theirs.arraySync(), 4);
});

test.each([
  [{ name: 'exponential', factor: 0.5 }, [1, 0.5, 0.25, 1 / 64]],
  [{ name: 'linear', epochs: 4, final: 0.2 }, [1, 0.8, 0.6, 0.2]],
  [{ name: 'cosine', epochs: 3 }, [1, 0.75, 0.25, 0]],
])('the schedule %j at epochs 0, 1, 2 and 6', (schedule, factors) => {
  expect([0, 1, 2, 6].map(schedules.build(schedule))).toEqual(near(factors));
});
