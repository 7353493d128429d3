import { expect, test } from 'vitest';
import { specHashOf } from '../finished/state.ts';
import { trialOf } from '../fixtures/controller.ts';
import { owner, specWith } from '../fixtures/pods.ts';
import { laterOf, restoredStatus, withAttempts } from './merge.ts';

const at = (attempt, phase, parameters = { x: 0 }) => trialOf(0, { phase, attempt }, { attempt, parameters });

test.each([
  ['the record, when the backup is older', at(1, 'Running'), at(0, 'Paused'), 0],
  ['the record, when they are level', at(0, 'Running'), at(0, 'Running'), 0],
  ['the backup, when it has seen the end', at(0, 'Running'), at(0, 'Succeeded'), 1],
  ['the record, when the backup has other parameters', at(0, 'Running'), at(3, 'Succeeded', { x: 1 }), 0],
])('a trial is taken from %s', (_, recorded, restored, winner) => {
  expect(laterOf(recorded, restored)).toBe([recorded, restored][winner]);
});

test.each([
  ['Succeeded', { attempt: 1, settled: true }, [1, 'Succeeded']],
  ['Paused', { attempt: 1, settled: false }, [1, 'Paused']],
  ['Pending', { attempt: 0, settled: false }, [1, 'Pending']],
  ['Running', { attempt: 1, settled: true }, [1, 'Pending']],
  ['Running', { attempt: 1, settled: false }, [2, 'Pending']],
  ['Succeeded', { attempt: 3, settled: true }, [3, 'Pending']],
])('a trial that is %s in attempt 1, with %j on the volume, continues as %j', (phase, last, expected) => {
  const { spec, status } = withAttempts(at(1, phase), last);
  expect([spec.attempt, status.phase]).toEqual(expected);
});

test('a finished experiment stays finished with a new time to live, unless its Trials or its spec differ', () => {
  const experiment = { metadata: { ...owner, generation: 1 }, spec: specWith({ ttlSecondsAfterFinished: 60 }) };
  const earlier = {
    phase: 'Succeeded',
    observedGeneration: 7,
    completionTime: 'then',
    specHash: specHashOf(experiment),
  };
  const now = new Date();
  const statusWith = (sources) => restoredStatus(experiment, { earlier, isCurrent: true, ...sources }, now);
  expect(statusWith({})).toMatchObject({
    phase: 'Succeeded',
    observedGeneration: 1,
    completionTime: now.toISOString(),
  });
  expect(statusWith({ isCurrent: false }).phase).toBe('Pending');
  expect(statusWith({ earlier: { ...earlier, specHash: 'other' } }).phase).toBe('Pending');
});
