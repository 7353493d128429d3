import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ALGORITHMS } from '../api/spec.ts';
import { cube, distinct, ended, parametersOf, requestOf, search } from './fixtures/searches.ts';
import { learns, suggest } from './index.ts';
import { seeded } from './random-source.ts';

const SAMPLED = ALGORITHMS.filter((algorithm) => algorithm !== 'grid');
const UNUSUAL = ['a b', `"it's"`, '$(HOME)', '{{x}}', 'two\nlines', '', null, true, [1, 2], { b: 1, a: [null] }];

const bounds = fc.tuple(fc.integer({ min: -1000, max: 1000 }), fc.nat(2000));
const countable = fc.oneof(
  fc
    .tuple(bounds, fc.integer({ min: 1, max: 300 }))
    .map(([[min, width], step]) => ({ int: { min, max: min + width, step } })),
  bounds.map(([min, width]) => ({ int: { min: Math.abs(min) + 1, max: Math.abs(min) + 1 + width, scale: 'log' } })),
  bounds.map(([min, width]) => ({ float: { min: min / 100, max: (min + width) / 100, step: 0.07 } })),
  fc.constant({ float: { min: 0.001, max: 1, step: 0.05, scale: 'log' } }),
  fc.subarray([64, 16, -1, 0.5], { minLength: 1 }).map((choice) => ({ choice })),
  fc.subarray(UNUSUAL, { minLength: 1 }).map((choice) => ({ choice })),
);
const continuous = fc.oneof(
  bounds.map(([min, width]) => ({ float: { min, max: min + width } })),
  fc.constant({ float: { min: 1e-300, max: 1e300, scale: 'log' } }),
  fc.constant({ float: { min: -1.7e308, max: 1.7e308 } }),
  fc.constantFrom(undefined, 0.25).map((step) => ({ normal: { mean: 3, stddev: 2, step } })),
);

/** Any parameter may depend on the one after it, where that is a choice. */
const spaces = (kinds) =>
  fc.array(fc.tuple(kinds, fc.boolean()), { maxLength: 5 }).map((entries) =>
    parametersOf(
      ...entries.map(([kind, conditional], i) => {
        const parent = entries[i + 1]?.[0].choice;
        return {
          name: `p${i}`,
          ...kind,
          when: conditional && parent ? { parameter: `p${i + 1}`, in: [parent[0]] } : undefined,
        };
      }),
    ),
  );

function expectInside(parameters, values) {
  for (const { name, float, int, normal, choice, when } of parameters) {
    const value = values[name];
    const active = !when || JSON.stringify(values[when.parameter]) === JSON.stringify(when.in[0]);
    expect(name in values).toBe(active);
    if (!active) continue;
    if (choice) expect(choice).toContainEqual(value);
    else expect(Number.isFinite(value)).toBe(true);
    const { min, max, step } = float ?? int ?? normal ?? {};
    if (min !== undefined) expect(value >= min && value <= max).toBe(true);
    if (int) expect(Number.isInteger(value)).toBe(true);
    if (step) expect((value - (min ?? 0)) / step).toBeCloseTo(Math.round((value - (min ?? 0)) / step), 9);
  }
}

const extremeLoss = (values) => [0, 1, -1e308, 1e308, 1e-320, Number.NaN, 0.3][seeded(JSON.stringify(values)).int(7)];

describe.each(ALGORITHMS)('%s', (algorithm) => {
  test('stays inside any space, whatever the trials report', async () => {
    const kinds = algorithm === 'grid' ? countable : fc.oneof(countable, continuous);
    await fc.assert(
      fc.property(spaces(kinds), fc.nat(), (parameters, seed) => {
        const trials = search({ algorithm, parameters, seed, trials: 16, parallel: 2 }, extremeLoss);
        expect(trials.length).toBeGreaterThan(0);
        for (const values of trials) expectInside(parameters, values);
      }),
      { numRuns: 25, seed: 5 },
    );
  });

  test('takes min equal to max, and a range from -1 to 1', () => {
    const parameters = parametersOf(
      { name: 'a', float: { min: 0.3, max: 0.3, scale: 'log' } },
      { name: 'b', int: { min: 7, max: 7 } },
      { name: 'c', float: { min: -1, max: 1, step: algorithm === 'grid' ? 0.125 : undefined } },
    );
    const trials = search({ algorithm, parameters, trials: 16 }, ({ c }) => c * c);
    expect(trials.map(({ a, b }) => [a, b])).toEqual(Array(16).fill([0.3, 7]));
    expect(new Set(trials.map(({ c }) => Math.sign(c) || 1))).toEqual(new Set([-1, 1]));
  });

  test('runs all six of six configurations before any again, four at a time', () => {
    const parameters = parametersOf({ name: 'a', int: { min: 1, max: 3 } }, { name: 'b', choice: ['x', 'y'] });
    for (let seed = 0; seed < 5; seed++) {
      const trials = search({ algorithm, parameters, seed, trials: 9, parallel: 4 }, ({ a }) => a);
      expect(distinct(trials.slice(0, 6))).toBe(6);
      expect(trials).toHaveLength(algorithm === 'grid' ? 6 : 9);
    }
  });

  test('repeats nothing in a finite space with branches of unequal size', () => {
    const parameters = parametersOf(
      { name: 'kind', choice: ['a', 'b'] },
      { name: 'size', int: { min: 1, max: 24, scale: 'log' }, when: { parameter: 'kind', in: ['b'] } },
    );
    const initial = [{ kind: 'b', size: 2 }];
    expect(distinct(search({ algorithm, parameters, initial, trials: 25, parallel: 3 }, ({ size }) => size ?? 0))).toBe(
      25,
    );
  });

  test('passes unusual choices and names on unchanged', () => {
    const parameters = parametersOf({ name: 'constructor', choice: UNUSUAL }, { name: '__proto__', choice: [1] });
    const trials = search({ algorithm, parameters, trials: UNUSUAL.length });
    expect(trials.map((values) => values.constructor)).toEqual(expect.arrayContaining(UNUSUAL));
    expect(Object.keys(trials[0])).toEqual(['constructor', '__proto__']);
  });

  test('starts with the initial points, and fills in what they leave out', () => {
    const parameters = parametersOf(
      { name: 'a', int: { min: 1, max: 1000 } },
      { name: 'b', int: { min: 1, max: 1000 } },
      { name: 'twice', derived: { from: 'a', multiply: 2 } },
    );
    const [whole, partial] = search({ algorithm, parameters, initial: [{ a: 5, b: 6 }, { b: 9 }], trials: 2 });
    expect(whole).toEqual({ a: 5, b: 6, twice: 10 });
    expect(partial).toEqual({ a: expect.any(Number), b: 9, twice: 2 * partial.a });
  });

  test('works with no parameters', () => {
    expect(search({ algorithm, trials: 3 })).toEqual(algorithm === 'grid' ? [{}] : [{}, {}, {}]);
  });
});

describe.each(SAMPLED)('%s, sampling', (algorithm) => {
  const bowl = ({ x0, x1 }) => (x0 - 0.3) ** 2 + x1;

  test.each([
    ['are equal', () => 0.5],
    ['diverge', () => Number.NaN],
  ])('continues with new points when all trials %s', (_, loss) => {
    expect(distinct(search({ algorithm, parameters: cube(2), trials: 20 }, loss))).toBe(20);
  });

  test('gives the same trial from a history that was stored and read back, and another for another seed', () => {
    const trials = search({ algorithm, parameters: cube(2), trials: 14 }, bowl);
    const stored = JSON.stringify(trials.slice(0, 13).map((values) => ended(values, bowl(values))));
    const history = learns(algorithm) ? JSON.parse(stored) : [];
    const request = requestOf({ algorithm, parameters: cube(2), trials: 14, number: 13, history });
    expect(suggest(request)).toEqual(trials[13]);
    expect(search({ algorithm, parameters: cube(2), seed: 2, trials: 1 })).not.toEqual(trials.slice(0, 1));
  });

  test('runs each sample with the whole grid', () => {
    const parameters = [...cube(2), ...parametersOf({ name: 'fold', choice: [0, 1, 2], grid: true })];
    const trials = search({ algorithm, parameters, trials: 18, parallel: 2 }, bowl);
    expect(trials.map(({ fold }) => fold)).toEqual(Array(6).fill([0, 1, 2]).flat());
    const samples = trials.map(({ x0, x1 }) => [x0, x1]);
    expect(samples).toEqual(samples.map((_, i) => samples[i - (i % 3)]));
    expect(distinct(samples)).toBe(6);
  });

  test('does not repeat a sample for the cells of a gridded parameter that it turns off', () => {
    const parameters = parametersOf(
      { name: 'x0', float: { min: 0, max: 1 } },
      { name: 'kind', choice: ['a', 'b'] },
      { name: 'size', choice: [1, 2, 3], grid: true, when: { parameter: 'kind', in: ['b'] } },
    );
    const trials = search({ algorithm, parameters, trials: 24 }, ({ x0 }) => (x0 - 0.4) ** 2);
    expect(trials.some(({ kind }) => kind === 'a')).toBe(true);
    expect(distinct(trials)).toBe(24);
  });

  test('answers at the limit of 256 parameters, and after 10,000 trials', () => {
    for (const [dimensions, count] of [
      [256, 24],
      [3, 10_000],
    ]) {
      const [parameters, random] = [cube(dimensions), seeded('long')];
      const history = Array.from({ length: count }, () => {
        const values = Object.fromEntries(parameters.map(({ name }) => [name, random.uniform()]));
        return ended(values, values.x2 > 0.9 ? Number.NaN : bowl(values));
      });
      expectInside(parameters, suggest(requestOf({ algorithm, parameters, history })));
    }
  });
});
