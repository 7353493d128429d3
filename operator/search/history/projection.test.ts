import { expect, test } from 'vitest';
import { median } from '../numerics/statistics.ts';
import { pick, seeded } from '../random-source.ts';
import { PackedTrials } from './packed-trials.ts';
import { Projection } from './projection.ts';

const trial = (state, ...curve) => ({
  parameters: {},
  state,
  values: curve.slice(-1),
  iteration: 4 ** (curve.length - 1),
  rungs: curve.slice(0, 3).map((value, rung) => ({ iteration: 4 ** rung, value })),
});

function projector() {
  const store = new PackedTrials();
  const projection = new Projection(store);
  const set = (number, observation) => {
    projection.remove(number);
    store.set(number, store.pack(observation));
    projection.add(number);
    projection.update();
  };
  return { set, finalValue: (number) => projection.finalValue(number) };
}

function finalValues(trials) {
  const { set, finalValue } = projector();
  for (const [number, observation] of trials.entries()) set(number, observation);
  return trials.map((_, number) => finalValue(number));
}

test('a trial is shifted by what the trials that went further gained from its last rung', () => {
  const trials = [trial('complete', 10, 6, 5), trial('stopped', 11, 9), trial('stopped', 12), trial('running', 9)];
  expect(finalValues(trials)).toEqual([5, 8, 8, 5]);
});

test('a failed trial, and one that has reached no rung, have no value', () => {
  const early = { parameters: {}, state: 'running', values: [3], iteration: 1 };
  expect(finalValues([trial('failed', 1), early])).toEqual([Number.NaN, Number.NaN]);
});

/** The definition, for curves of which the fourth value is the final one. */
function byDefinition(curves) {
  const finals = curves.map((curve) => curve[3]);
  let shift = 0;
  for (const rung of [2, 1, 0]) {
    const changes = curves.flatMap((curve, i) => (curve.length > rung + 1 ? [finals[i] - curve[rung]] : []));
    if (changes.length > 0) shift = median(changes);
    for (const [i, curve] of curves.entries()) if (curve.length === rung + 1) finals[i] = curve[rung] + shift;
  }
  return finals;
}

test.each([
  ['noise', (random) => random.normal()],
  ['a drift', (random, rung, step) => random.uniform() + (rung * step) / 100],
  ['ties', (random) => random.int(4) / 10],
  ['equal changes', (_, rung, step) => Math.sin(step) + 1 / (rung + 3)],
  ['outliers', (random) => pick([1e30, 1e15, 0, 0, 0], random) + random.uniform()],
])('the medians stay exact while trials are added and replaced, with %s', (name, valueAt) => {
  const [random, { set, finalValue }, curves] = [seeded(name), projector(), []];
  for (let step = 0; step < 1500; step++) {
    const number = random.int(4) === 0 ? random.int(curves.length + 1) : curves.length;
    curves[number] = Array.from({ length: 1 + random.int(4) }, (_, rung) => valueAt(random, rung, step));
    set(number, trial(curves[number].length === 4 ? 'complete' : 'stopped', ...curves[number]));
    expect(byDefinition(curves).filter((value, i) => value !== finalValue(i))).toEqual([]);
  }
});
