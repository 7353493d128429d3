import { describe, expect, test } from 'vitest';
import { isDecisionPoint } from '../../trial-runner/protocol/orders.ts';
import { exampleScheduler, SCHEDULER_KINDS, traitsOf } from '../api/scheduler.ts';
import { seeded, shuffled } from '../search/random-source.ts';
import { harness, trial } from './fixtures/harness.ts';

// What every scheduler has to do. A new one is tested here without an edit. The decisions of one that plans are
// the search's, and are tested there.

const SCHEDULE = [0, 2].map((iteration) => ({ iteration, parameters: { rate: 0.5 } }));

describe.each(SCHEDULER_KINDS.filter((kind) => !traitsOf(exampleScheduler(kind)).plans))('%s', (kind) => {
  const spec = exampleScheduler(kind);
  const create = (trials, mode = 'max') => harness(spec, trials, { mode, iterations: 27, schedule: SCHEDULE });
  const points = create([]).scheduler.decisionPoints(0);
  const first = Array.from({ length: 27 }, (_, i) => i + 1).find((iteration) => isDecisionPoint(points, iteration));
  const trials = (sign) => Array.from({ length: 12 }, (_, n) => trial(n, { [first]: sign * ((n * 5) % 12) }));
  const summary = (made) =>
    trials(1).map(({ spec: { number } }) => {
      const { kind, donor, parameters, request } = made.decide(number);
      return { kind, donor: donor?.name, parameters, request };
    });

  test('its traits agree with its decision points', () => {
    const { needsCheckpoints, firstDecision } = traitsOf(spec);
    expect([points.checkpoint, first]).toEqual([needsCheckpoints, firstDecision?.iteration ?? first]);
  });

  test('it acts on some trial, and if it ranks them, never on the best', () => {
    const kinds = create(trials(1)).kinds();
    expect(kinds.filter((decision) => decision !== 'continue')).not.toEqual([]);
    if (traitsOf(spec).ranksTrials) expect(kinds[7]).toBe('continue');
  });

  test('minimising the negated values gives the same decisions', () => {
    expect(summary(create(trials(-1), 'min'))).toEqual(summary(create(trials(1))));
  });

  test('a decision follows from the trials as they are, whatever came before and in whichever order', () => {
    const used = create([...trials(-3), trial(12, { [first]: 99 })]);
    used.kinds();
    used.remove(12);
    for (const each of shuffled(trials(1), seeded(kind))) used.put(each);
    expect(summary(used)).toEqual(summary(create(trials(1))));
  });

  test('a trial that it stops is told its rank and the cut-off', () => {
    const made = create(trials(1));
    const stops = trials(1)
      .map(({ spec }) => made.decide(spec.number))
      .filter((decision) => decision.kind === 'stop');
    expect(stops.filter(({ message }) => !/ranked \d+ of 12.*cut-off was/.test(message))).toEqual([]);
  });
});
