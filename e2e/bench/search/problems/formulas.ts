import { float, int, numbers, type Problem, sum, when } from './problem.ts';

// A guard for what the public records have little of: mixed kinds, branches, and a best rate just below divergence.

function byName(table: Record<string, number>, key: unknown): number {
  return table[String(key)] as number;
}

const mixed: Problem = {
  name: 'Mixed',
  parameters: [
    float('rate', 1e-5, 1, 'log'),
    float('decay', 1e-7, 0.1, 'log'),
    { name: 'dropout', float: { min: 0, max: 0.8, step: 0.05, scale: 'linear' } },
    int('layers', 1, 8),
    int('units', 16, 1024, 'log'),
    { name: 'batch', choice: [16, 32, 64, 128, 256] },
    { name: 'activation', choice: ['relu', 'tanh', 'gelu', 'sigmoid'] },
    { name: 'optimizer', choice: ['sgd', 'adam', 'rmsprop'] },
  ],
  loss(values) {
    const get = numbers(values);
    const batch = Math.log2(get('batch') / 64);
    const size = Math.log2(get('units') / 300);
    const rate = Math.log10(get('rate')) - byName({ sgd: -1.4, adam: -3.2, rmsprop: -3.6 }, values.optimizer);
    const excess = sum([
      0.25 * (rate - 0.2 * batch) ** 2,
      0.02 * (Math.log10(get('decay')) + 4.5) ** 2,
      1.5 * (get('dropout') - 0.2 - 0.04 * size) ** 2,
      0.02 * (get('layers') - 3) ** 2 + 0.03 * size ** 2 + 0.015 * batch ** 2,
      byName({ relu: 0.04, tanh: 0.15, gelu: 0, sigmoid: 0.5 }, values.activation),
      byName({ sgd: 0.08, adam: 0, rmsprop: 0.05 }, values.optimizer),
    ]);
    return 1 - Math.exp(-excess);
  },
  minimum: 0,
  floor: 0.005,
};

const conditional: Problem = {
  name: 'Conditional',
  parameters: [
    { name: 'model', choice: ['linear', 'forest', 'kernel'] },
    float('features', 0.1, 1),
    when('model', ['linear', 'kernel'], float('penalty', 1e-4, 1e4, 'log')),
    when('model', ['forest'], int('depth', 1, 24)),
    when('model', ['forest'], int('leaf', 1, 100, 'log')),
    when('model', ['kernel'], { name: 'kernel', choice: ['radial', 'polynomial'] }),
    when('kernel', ['radial'], float('gamma', 1e-5, 10, 'log')),
    when('kernel', ['polynomial'], int('degree', 2, 6)),
  ],
  loss(values) {
    const get = numbers(values);
    const penalty = Math.log10(get('penalty')) - 1.7;
    const branches = {
      linear: 0.25 + 0.01 * (penalty + 2) ** 2,
      forest: 0.1 + 0.002 * (get('depth') - 15) ** 2 + 0.03 * Math.log(get('leaf') / 3) ** 2,
      radial: 0.015 * penalty ** 2 + 0.08 * (Math.log10(get('gamma')) + 3 + 0.3 * penalty) ** 2,
      polynomial: 0.15 + 0.015 * penalty ** 2 + 0.03 * (get('degree') - 3) ** 2,
    };
    return byName(branches, values.kernel ?? values.model) + 0.6 * (get('features') - 0.72) ** 2;
  },
  minimum: 0,
  floor: 0.002,
};

const noisyCliff: Problem = {
  name: 'Noisy mixed cliff',
  parameters: [
    float('rate', 1e-6, 0.1, 'log'),
    float('warmup', 0, 0.5),
    int('depth', 2, 24),
    int('batch', 8, 512, 'log'),
    { name: 'norm', choice: ['none', 'before', 'after'] },
    float('smoothing', 0, 0.3),
  ],
  loss(values) {
    const get = numbers(values);
    const rate = Math.log10(get('rate'));
    const limit = byName({ none: -4.2, before: -2.9, after: -3.6 }, values.norm) + 1.5 * get('warmup');
    // Too high a rate diverges, and too large a model runs out of memory.
    if (rate > limit || get('depth') * get('batch') > 2000) return Number.NaN;
    return sum([
      0.12 * (rate + 2.9) ** 2,
      2 * (get('warmup') - 0.1) ** 2,
      0.15 * Math.log(get('depth') / 16) ** 2,
      0.04 * Math.log(get('batch') / 100) ** 2,
      3 * (get('smoothing') - 0.08) ** 2,
    ]);
  },
  minimum: 0,
  floor: 0.005,
  noise: 0.01,
};

/** A bowl with its best inside the ranges, and with axes that are not the parameters'. */
const slanted: Problem = {
  name: 'Slanted bowl',
  parameters: Array.from({ length: 6 }, (_, i) => float(`x${i}`, -5, 5)),
  loss(values) {
    const offsets = Object.values(values).map((x, i) => Number(x) - 3 * Math.sin(1 + 2.4 * i));
    return sum(offsets.map((_, i) => sum(offsets.slice(0, i + 1)) ** 2));
  },
  minimum: 0,
  floor: 0.1,
};

export const FORMULAS: Problem[] = [mixed, conditional, noisyCliff, slanted];
