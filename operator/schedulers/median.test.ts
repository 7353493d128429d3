import { expect, test } from 'vitest';
import { pick, seeded } from '../search/random-source.ts';
import { atIteration, harness, trial } from './fixtures/harness.ts';

test('a trial whose best value is below the median stops, and says its rank and the cut-off', () => {
  const trials = [
    trial(0, { 1: 1, 2: 3 }),
    trial(1, { 1: 3, 2: 5 }),
    trial(2, { 1: 7, 2: 9 }),
    trial(3, { 1: 3, 2: 1 }),
  ];
  expect(harness({ median: {} }, trials).decide(3)).toEqual({
    kind: 'stop',
    reason: 'Outperformed',
    message:
      "At iteration 2, its best score of 3 ranked 3 of 4, compared with the other trials' running averages. The cut-off was their median, 4.",
  });
});

test('no trial stops before minTrials others have reached its iteration', () => {
  const trials = [trial(0, { 1: 0, 2: 0 }), trial(1, { 1: 9, 2: 9 }), trial(2, { 1: 9 })];
  expect(harness({ median: { minTrials: 2 } }, trials).decide(0).kind).toBe('continue');
  expect(harness({ median: { minTrials: 1 } }, trials).decide(0).kind).toBe('stop');
});

test('equal trials all continue, whatever the rounding of an average', () => {
  const flat = { 1: 0.1, 2: 0.1, 3: 0.1 };
  expect(harness({ median: { minTrials: 1 } }, [trial(0, flat), trial(1, flat)]).kinds()).toEqual([
    'continue',
    'continue',
  ]);
});

test('under mode min the highest stops', () => {
  expect(harness({ median: { minTrials: 2 } }, atIteration(1, 1, 2, 9), { mode: 'min' }).kinds()).toEqual([
    'continue',
    'continue',
    'stop',
  ]);
});

test('with thinned curves that keep changing, the cut-off is the one that reading every trial gives', () => {
  const random = seeded('median');
  const median = harness({ median: { minTrials: 1 } }, []);
  const others = new Map();
  let compared = 0;
  for (let round = 0; round < 600; round++) {
    const number = 1 + random.int(30);
    const [stride, first, length] = [pick([1, 2, 8, 3], random), 1 + random.int(3), 1 + random.int(20)];
    const curve = Array.from({ length }, (_, i) => [first + i * stride, random.int(8)]);
    const changed = trial(number, {}, { curve, iteration: curve.at(-1)[0] + random.int(3) });
    if (others.has(number) && random.int(5) === 0) {
      median.remove(number);
      others.delete(number);
    } else {
      median.put(changed);
      others.set(number, changed.status);
    }

    const iteration = 1 + random.int(60);
    const averages = [...others.values()]
      .filter((status) => status.iteration >= iteration && status.curve[0][0] <= iteration)
      .map((status) => status.curve.filter(([at]) => at <= iteration))
      .map((points) => points.reduce((sum, [, value]) => sum + value, 0) / points.length)
      .sort((a, b) => a - b);
    median.put(trial(0, { [iteration]: -1 }));
    const { message } = median.decide(0);
    expect(message === undefined).toBe(averages.length === 0);
    if (!message) continue;
    const middle = (averages.length - 1) / 2;
    const expected = (averages[Math.floor(middle)] + averages[Math.ceil(middle)]) / 2;
    expect(Number(/median, (.*)\.$/.exec(message)[1])).toBeCloseTo(expected, 4);
    compared++;
  }
  expect(compared).toBeGreaterThan(400);
});
