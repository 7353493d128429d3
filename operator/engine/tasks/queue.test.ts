import { expect, test } from 'vitest';
import { leaderOver, trialOf } from '../fixtures/stored.ts';

const MINUTE = 60_000;

test("an export waits in a queue for as long as it takes, and only then do its pod's five minutes begin", () => {
  const saved = { checkpoint: '/r/trials/0/attempt-0/checkpoint-1', checkpoints: [{ attempt: 0, iteration: 1 }] };
  const best = trialOf(0, { phase: 'Succeeded', reason: 'Returned', value: 1, exportable: true, ...saved });
  const leader = leaderOver({ budget: { trials: 1 } }, [best]);
  const after = (minutes, ...inputs) => {
    leader.now += minutes * MINUTE;
    leader.tell(...inputs);
    return leader.status;
  };
  expect(leader.started).toEqual(['task']);
  const state = { type: 'workerState', worker: leader.lastWorker };
  after(0, { ...state, cause: { reason: 'Queued', message: 'at the gate' } });
  expect(after(120).reason).toBe('Queued');
  after(0, { ...state, cause: { reason: 'ImageUnavailable', message: 'no image' } });
  expect(after(4).reason).toBe('ImageUnavailable');
  const { phase, warnings } = after(1);
  expect([phase, warnings[0].reason]).toEqual(['Succeeded', 'ExportFailed']);
});
