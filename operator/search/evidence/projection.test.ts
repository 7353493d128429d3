import { expect, test } from 'vitest';
import { projectedValues } from './projection.ts';

const trial = (state, ...curve) => ({
  parameters: {},
  state,
  values: curve.slice(-1),
  iteration: 4 ** (curve.length - 1),
  rungs: curve.slice(0, 2).map((value, rung) => ({ iteration: 4 ** rung, value })),
});

test('a trial is moved by what the trials that went further gained from its last rung', () => {
  const trials = [trial('complete', 10, 6, 5), trial('cut', 11, 9), trial('cut', 12), trial('running', 9)];
  expect(projectedValues(trials)).toEqual([5, 8, 8, 5]);
});

test('a failed trial, and one that has reached no rung, have no value', () => {
  const early = { parameters: {}, state: 'running', values: [3], iteration: 1 };
  expect(projectedValues([trial('failed', 1), early])).toEqual([undefined, undefined]);
});
