import { expect, test } from 'vitest';
import { seeded } from '../random-source.ts';
import { classifier } from './classifier.ts';
import { fitKernel, negativeLogLikelihood } from './kernel-fit.ts';
import { minimize } from './minimize.ts';
import { logExpectedImprovement } from './normal.ts';
import { Posterior } from './posterior.ts';
import { sobolPoint, sobolWord } from './sobol-sequence.ts';
import { warpOf } from './warp.ts';

const sobol = (count, dimensions) => Array.from({ length: count }, (_, i) => sobolPoint(i, dimensions, seeded(1)));

test("the plain Sobol sequence is SciPy's", () => {
  // scipy.stats.qmc.Sobol(32, scramble=False), which counts in Gray code.
  const at = (i) => [0, 1, 2, 7, 19, 31].map((dimension) => sobolWord(i ^ (i >> 1), dimension) / 2 ** 22);
  expect(at(100)).toEqual([424, 264, 792, 488, 344, 424]);
  expect(at(1000)).toEqual([225, 99, 531, 921, 743, 149]);
});

test('scrambled, 64 points fill 64 strata in every dimension, and an 8 by 8 grid in the first two', () => {
  const points = sobol(64, 70);
  const cells = (cellOf) => new Set(points.map(cellOf)).size;
  for (let j = 0; j < 70; j++) expect(cells((point) => Math.floor(64 * point[j]))).toBe(64);
  expect(cells(([x, y]) => `${Math.floor(8 * x)} ${Math.floor(8 * y)}`)).toBe(64);
  expect(cells((point) => `${point[0] < 0.5} ${point[32] < 0.5} ${point[1] < 0.5} ${point[33] < 0.5}`)).toBeGreaterThan(
    4,
  );
});

test.each([2, 0, -0.99, -1.01, -6, -40])('log expected improvement at z = %d equals the integral', (z) => {
  // The density's value at z is taken out of the sum, where it would underflow.
  let sum = 0;
  for (let gain = 5e-5; gain < 12; gain += 1e-4) sum += gain * Math.exp(z * gain - 0.5 * gain * gain) * 1e-4;
  expect(logExpectedImprovement(-3 * z, 3, 0)).toBeCloseTo(
    Math.log((3 * sum) / Math.sqrt(2 * Math.PI)) - 0.5 * z * z,
    4,
  );
});

const standardised = (losses) => Float64Array.from(losses, warpOf(losses).to);

test("the likelihood's gradient matches its differences", () => {
  const points = sobol(15, 3).map(([a, b, c]) => Float64Array.of(a, b, Math.round(c)));
  const targets = standardised(points.map(([a, b, c]) => Math.exp(3 * a * b) + c));
  const likelihood = negativeLogLikelihood(points, Uint8Array.of(0, 0, 1), targets);
  const logs = Float64Array.of(0.5, 1, -1, -0.3, -1.2, -3);
  const { value, gradient } = likelihood(logs);
  logs.forEach((log, i) => {
    expect(gradient[i]).toBeCloseTo((likelihood(logs.with(i, log + 1e-6)).value - value) / 1e-6, 3);
  });
});

test('a dimension that does not matter gets a long length scale', () => {
  const points = sobol(32, 2);
  const { weights } = fitKernel(points, new Uint8Array(2), standardised(points.map(([x]) => Math.sin(7 * x)))).kernel;
  expect(weights[0] / weights[1]).toBeGreaterThan(50);
});

test('the warp keeps ordinary losses apart beside a huge one, and can be undone', () => {
  const losses = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 1e300];
  const { to, from } = warpOf(losses);
  expect(to(0.2) - to(0.1)).toBeGreaterThan(0.01);
  expect((to(0.7) - to(0.6)) / (to(0.2) - to(0.1))).toBeCloseTo(1, 0);
  expect(from(to(0.25))).toBeCloseTo(0.25, 10);
});

test('one measurement gives the textbook posterior', () => {
  const posterior = new Posterior(([a], [b]) => (a === b ? 2 : 1), [{ x: Float64Array.of(0), y: 3, noise: 1 }]);
  expect(posterior.predict(Float64Array.of(1))).toEqual({
    mean: expect.closeTo(1, 8),
    deviation: expect.closeTo(Math.sqrt(5 / 3), 8),
  });
});

test('the classifier puts the boundary between the labels', () => {
  const points = sobol(16, 1);
  const logChance = classifier(
    ([a], [b]) => 100 * Math.exp(-2 * (a - b) ** 2),
    points,
    points.map(([x]) => (x < 0.5 ? 1 : -1)),
  );
  const [near, border, beyond] = [0.2, 0.5, 0.8].map((x) => Math.exp(logChance(Float64Array.of(x))));
  expect([near > 0.95, Math.abs(border - 0.5) < 0.2, beyond < 0.05]).toEqual([true, true, true]);
});

test('minimize finds the bottom of a stretched bowl', () => {
  const bowl = ([x, y]) => ({
    value: 200 * (x - 1) ** 2 + 3 * (y + 4) ** 2,
    gradient: Float64Array.of(400 * (x - 1), 6 * (y + 4)),
  });
  expect([...minimize(bowl, new Float64Array(2), 30)]).toEqual([expect.closeTo(1, 1), expect.closeTo(-4, 1)]);
});
