import { expect, test } from 'vitest';
import { harness, trial } from './fixtures/harness.ts';

const schedule = [0, 3, 7].map((iteration) => ({ iteration, parameters: { rate: iteration / 10 } }));
const replay = (trials) => harness({ replay: { experiment: 'earlier' } }, trials, { schedule });

test('the trial saves and waits at each change after the start', () => {
  expect(replay([]).scheduler.decisionPoints(0)).toEqual({ at: [3, 7], checkpoint: true, barrier: true });
});

test('there it continues from its own checkpoint with the recorded parameters, whether or not it has a value', () => {
  expect(replay([trial(0, { 3: undefined })]).decide(0)).toMatchObject({
    kind: 'exploit',
    donor: { name: 'e-0' },
    mark: { iteration: 3 },
    parameters: { rate: 0.3 },
  });
});
