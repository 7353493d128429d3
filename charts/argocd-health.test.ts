import { expect, test } from 'vitest';
import { conditionsOf } from '../operator/api/conditions.ts';
import { API_VERSION } from '../operator/api/names.ts';
import { blockedStatus } from '../operator/cluster/driver/blocked-status.ts';
import { argoHealth } from './fixtures/argocd.ts';

const experimentWith = (status, generation = 1) => ({
  apiVersion: API_VERSION,
  kind: 'Experiment',
  metadata: { generation },
  spec: { objectives: [] },
  status,
});

function statusOf(phase, reason) {
  const head = { phase, observedGeneration: 1, ...(reason && { reason, message: 'why' }) };
  const stalled = Boolean(reason) && phase !== 'Succeeded' && phase !== 'Failed';
  return { ...head, created: 1, search: { seed: 1 }, conditions: conditionsOf({ ...head, stalled }, [], 0) };
}

test.each([
  ['Pending', undefined, 'Progressing'],
  ['Running', undefined, 'Progressing'],
  ['Pending', 'Queued', 'Progressing'],
  ['Pending', 'SourceNotReady', 'Progressing'],
  ['Running', 'Unschedulable', 'Progressing'],
  ['Running', 'QuotaExceeded', 'Progressing'],
  ['Pending', 'ClaimMissing', 'Degraded'],
  ['Running', 'LongSilence', 'Degraded'],
  ['Suspended', undefined, 'Suspended'],
  ['Succeeded', 'GoalReached', 'Healthy'],
  ['Failed', 'InvalidSpec', 'Degraded'],
])('%s with the reason %s is %s, and Progressing again after an edit', (phase, reason, health) => {
  const status = statusOf(phase, reason);
  expect(argoHealth(experimentWith(status))).toEqual({ status: health, message: reason ? `${reason}: why` : phase });
  expect(argoHealth(experimentWith(status, 2)).status).toBe('Progressing');
});

test('an experiment that the operator has not seen is Progressing', () => {
  expect(argoHealth(experimentWith(undefined)).status).toBe('Progressing');
});

test('an invalid edit of an experiment that had succeeded is Degraded', () => {
  const edited = experimentWith(statusOf('Succeeded', 'TrialsFinished'), 2);
  const status = blockedStatus(edited, { reason: 'InvalidSpec', message: 'budget' }, new Date());
  expect(status).toMatchObject({ phase: 'Succeeded', observedGeneration: 1 });
  expect(argoHealth({ ...edited, status })).toEqual({ status: 'Degraded', message: 'InvalidSpec: budget' });
});

test('only a failure has the condition Ready, which kstatus reads, and a resumed experiment loses it', () => {
  const { conditions } = statusOf('Failed', 'InvalidSpec');
  expect(conditions.at(-1)).toMatchObject({ type: 'Ready', status: 'False', reason: 'InvalidSpec', message: 'why' });
  const resumed = conditionsOf({ phase: 'Running', stalled: false, observedGeneration: 2 }, conditions, 0);
  expect(resumed.map(({ type }) => type)).toEqual(['Complete', 'Failed', 'Stalled']);
});
