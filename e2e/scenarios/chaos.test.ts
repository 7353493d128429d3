import { expect, test } from 'vitest';
import { problemsOf, retriesOf } from '../chaos/checks.ts';
import { VOLUME_SIZE } from '../chaos/experiment.ts';
import { FAULT_KINDS } from '../chaos/faults.ts';
import { runChaos } from '../chaos/run.ts';
import { openScenario } from '../cluster/scenario.ts';

test('synchronous PBT that each kind of fault has hit ends as an undisturbed run does', async () => {
  const s = await openScenario({ volumeSize: VOLUME_SIZE });
  const result = await runChaos(s, { seed: 1, faults: FAULT_KINDS.length, reuse: 'Process' });
  expect(problemsOf(result)).toEqual([]);
  expect(retriesOf(result)).toBeGreaterThanOrEqual(2);
}, 1_200_000);
