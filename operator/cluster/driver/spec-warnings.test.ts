import { expect, test } from 'vitest';
import { IGNORE_ANNOTATION } from '../../api/ignored-warnings.ts';
import { eventually, serverWith, startLeader, trialOf } from '../fixtures/controller.ts';
import { specWith } from '../fixtures/pods.ts';

test.each([
  [undefined, ['UnusedParameter']],
  [{ [IGNORE_ANNOTATION]: 'SharedOutput, UnusedParameter' }, undefined],
])('with the annotations %j, an unused parameter gives the warnings %j', async (annotations, reasons) => {
  const server = await serverWith({
    spec: specWith({
      trainable: { command: ['train'] },
      parameters: [{ name: 'x', int: { min: 0, max: 9 } }],
      budget: { trials: 1 },
    }),
    status: { observedGeneration: 1, conditions: [], created: 1, search: { algorithm: 'random', seed: 1 } },
    trials: [trialOf(0, { value: 1 })],
  });
  server.state.experiment.metadata.annotations = annotations;
  await startLeader(server.api);
  await eventually(() => expect(server.state.experiment.status.phase).toBe('Succeeded'));
  expect(server.state.experiment.status.warnings?.map(({ reason }) => reason)).toEqual(reasons);
});
