import { expect, test } from 'vitest';
import { Search } from '../search/search.ts';
import { harness, trial } from './fixtures/harness.ts';

const PB2 = { pb2: { interval: 2, quantile: 0.5, synchronous: true } };
const members = () => [0, 1, 2, 3].map((number) => trial(number, { 2: number, 4: 3 * number }));

test('the scheduler picks the donor, and leaves the fit to the search', () => {
  const { kind, donor, request } = harness(PB2, members()).decide(0);
  expect([kind, donor.spec.number >= 2]).toEqual(['explore', true]);
  expect(request.history).toContainEqual({ iteration: 2, values: { rate: 0.4 }, before: 3, after: 9 });
  const { rate } = new Search().answer(structuredClone(request));
  expect(rate).toSatisfy((value) => value >= 0 && value <= 1 && value !== donor.spec.parameters.rate);
});

test('under mode min, an interval in which the value falls is a gain', () => {
  const { history } = harness(PB2, members(), { mode: 'min' }).decide(3).request;
  expect(history).toContainEqual({ iteration: 2, values: { rate: 0.2 }, before: -1, after: -3 });
});

test('a member that is decided late at a barrier gets the fit that it would have got at once', () => {
  const population = harness(PB2, members());
  const atOnce = population.decide(0).request;
  const restore = { iteration: 4, sinceAttempt: 1 };
  const exploits = [{ attempt: 1, donor: 'e-3', donorIteration: 4, parameters: { rate: 0.9 } }];
  const replaced = { attempt: 1, restore, parameters: { rate: 0.9 }, initialParameters: { rate: 0.2 } };
  population.put(trial(1, { 2: 1, 4: 3 }, { judged: 4, exploits, exploitCount: 1 }, replaced));
  population.put(trial(2, { 2: 2, 4: 6, 6: 7 }));
  population.put(trial(3, { 2: 3, 4: 9, 6: 10 }, { phase: 'Succeeded' }));
  expect(population.decide(0).request).toEqual(atOnce);
});
