import { expect } from 'vitest';
import { problemsOf, retriesOf } from '../chaos/checks.ts';
import { KINDS } from '../chaos/faults.ts';
import { weather } from '../chaos/storm.ts';
import { test } from './fixtures/kit.ts';

test('synchronous PBT that each kind of fault has hit ends as an undisturbed run does', async ({ s }) => {
  const aftermath = await weather(s, { seed: 1, faults: KINDS.length, reuse: 'Process' });
  expect(problemsOf(aftermath)).toEqual([]);
  expect(retriesOf(aftermath)).toBeGreaterThanOrEqual(2);
}, 900_000);
