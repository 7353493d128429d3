import { expect, test } from 'vitest';
import { atIteration, harness, trial } from './fixtures/harness.ts';

const pbt = (trials, options = {}, setup = {}) =>
  harness({ pbt: { interval: 2, resample: 0, ...options } }, trials, setup);
const SYNCHRONOUS = { synchronous: true };
const DIVERGED = { phase: 'Paused', reason: 'Diverged' };

test.each([true, false])('the worst copies the best, with a perturbed rate (synchronous: %s)', (synchronous) => {
  const population = pbt(atIteration(2, 2, 1, 3, 4), { synchronous, factors: [2] });
  expect(population.kinds()).toEqual(['continue', 'exploit', 'continue', 'continue']);
  expect(population.decide(1)).toMatchObject({
    donor: { name: 'e-3' },
    mark: { iteration: 2 },
    parameters: { rate: 0.8 },
  });
});

test('with rankBy Improvement, a member that is catching up outranks one that has stalled', () => {
  const members = [trial(0, { 2: 5, 4: 5 }), trial(1, { 2: 1, 4: 4 })];
  const kinds = (rankBy) => pbt(members, { rankBy, quantile: 0.5 }).kinds();
  expect(kinds('Value')).toEqual(['continue', 'exploit']);
  expect(kinds('Improvement')).toEqual(['exploit', 'continue']);
});

test('the first comparison is at the first multiple of the interval from burnIn on', () => {
  expect(pbt([], { burnIn: 5 }).scheduler.decisionPoints(0)).toMatchObject({ from: 6, every: 2, checkpoint: true });
});

test('a synchronous population waits for a member that is still saving, or not created yet', () => {
  expect(pbt([...atIteration(2, 1, 2), trial(2, {}, { iteration: 2 })], SYNCHRONOUS).decide(0).kind).toBe('wait');
  expect(pbt(atIteration(2, 1, 2), SYNCHRONOUS).decide(0, { allCreated: false }).kind).toBe('wait');
});

test('a member that is ahead is compared by its value at the same iteration', () => {
  expect(pbt([trial(0, { 2: 5 }), trial(1, { 2: 1, 4: 9 })]).decide(0).kind).toBe('continue');
});

test('a donor needs a checkpoint from before its last iteration', () => {
  expect(pbt([trial(0, { 2: 1 }), trial(1, { 2: 9 }, { checkpoints: [] })]).decide(0).kind).toBe('continue');
  expect(pbt([trial(0, { 2: 1 }), trial(1, { 2: 9 }, { phase: 'Succeeded' })]).decide(0).kind).toBe('continue');
});

test('a member frees its slot for a queued one that is behind it', () => {
  expect(pbt([trial(0, { 2: 1 }), trial(1)]).decide(0, { isQueued: ({ name }) => name === 'e-1' }).kind).toBe('pause');
});

test('a diverged member gets a donor, waits while one may come, and otherwise stops', () => {
  const kind = (other) => pbt([trial(0, {}, DIVERGED), other]).decide(0).kind;
  expect([trial(1, { 2: 1 }), trial(1), trial(1, {}, DIVERGED)].map(kind)).toEqual(['exploit', 'wait', 'stop']);
});
