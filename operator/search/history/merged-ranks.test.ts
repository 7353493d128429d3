import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { trialsAtRanks } from './merged-ranks.ts';
import { SortedTrials } from './sorted-trials.ts';

test('gives the order of one sorted list, also where a shift makes different keys equal', () => {
  const shifts = [0, 1, 0.5, -1];
  const key = fc.oneof(fc.constantFrom(0, 1e-20, 2e-20, 0.5, Number.POSITIVE_INFINITY), fc.double({ noNaN: true }));
  const entry = fc.record({ key, list: fc.nat(shifts.length - 1), removed: fc.boolean(), wanted: fc.boolean() });
  fc.assert(
    fc.property(fc.array(entry, { maxLength: 200, size: 'max' }), (entries) => {
      const lists = shifts.map(() => new SortedTrials());
      for (const [trial, { key, list }] of entries.entries()) lists[list].add(trial, key);
      for (const [trial, { key, list, removed }] of entries.entries()) if (removed) lists[list].remove(trial, key);
      const sorted = entries
        .flatMap(({ key, list, removed }, trial) => (removed ? [] : [{ trial, loss: key + shifts[list] }]))
        .sort((a, b) => a.loss - b.loss || a.trial - b.trial);
      const ranks = sorted.flatMap(({ trial }, rank) => (entries[trial].wanted ? [rank] : []));
      const shifted = lists.map(({ arrays }, i) => ({ ...arrays, shift: shifts[i] }));
      expect(trialsAtRanks(shifted, ranks)).toEqual(ranks.map((rank) => sorted[rank].trial));
    }),
    { numRuns: 300, seed: 1 },
  );
});
