import { expect } from 'vitest';
import { problemsOf, retriesOf } from '../chaos/checks.ts';
import { FAULT_KINDS } from '../chaos/faults.ts';
import { runChaos } from '../chaos/run.ts';
import { test } from './fixtures/kit.ts';

test('synchronous PBT that each kind of fault has hit ends as an undisturbed run does', async ({ s }) => {
  const result = await runChaos(s, { seed: 1, faults: FAULT_KINDS.length, reuse: 'Process' });
  expect(problemsOf(result)).toEqual([]);
  expect(retriesOf(result)).toBeGreaterThanOrEqual(2);
}, 900_000);
