import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { trialOf } from '../../operator/cluster/fixtures/controller.ts';
import { owner, specWith } from '../../operator/cluster/fixtures/pods.ts';
import { recordedExperiment } from '../../operator/cluster/record/objects.ts';
import { recordDir } from '../../trial-runner/protocol/record.ts';
import { scratch } from '../../trial-runner/runner/fixtures/rig.ts';
import { writeEntries } from '../../trial-runner/sidecar/folder/record-files.ts';
import { RecordReader } from './record.ts';

const directory = '/mnt/tunelet/run-01234567';
const spec = specWith({ objectives: [{ metric: 'loss', mode: 'min' }] });
const trials = { pending: 0, running: 1, paused: 0, succeeded: 0, stopped: 0, failed: 0 };
const best = { trial: 'run-0', value: 3, parameters: { x: 0 } };
const status = {
  format: 1,
  observedGeneration: 1,
  phase: 'Running',
  conditions: [],
  trials,
  created: 1,
  directory,
  best,
};

function folderWith(experiment, ...objects) {
  const dir = scratch();
  mkdirSync(recordDir(dir));
  const entries = [['experiment', experiment], ...objects.entries()];
  writeEntries(
    recordDir(dir),
    0,
    entries.map(([key, object]) => ({ key, version: '1', time: 0, object })),
  );
  return dir;
}

test('the best of an unfinished experiment follows from its Trials, and no path leads out of its folder', async () => {
  const printed = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const logged = vi.spyOn(console, 'error').mockReturnValue();
  onTestFinished(() => vi.restoreAllMocks());
  const paths = { logDir: `${directory}/trials/1/logs`, checkpoint: `${directory}/../../../home` };
  const objects = [trialOf(0, { value: 3 }), trialOf(1, { value: 2, ...paths }), null, { spec: 'nonsense' }];
  const dir = folderWith(recordedExperiment(owner, spec, status), ...objects);
  const { experiment } = await new RecordReader(dir).read();
  expect(experiment.status.best).toEqual({
    trial: 'run-1',
    value: 2,
    parameters: { x: 1 },
    logDir: join(dir, 'trials/1/logs'),
  });
  expect(experiment.status.trials).toMatchObject({ succeeded: 2, stopped: 1, running: 0 });
  expect(`${printed.mock.calls}${logged.mock.calls}`).toMatch(/damaged entries: 1.*had not finished/s);
});

test.each([
  [{ ...status, format: 2 }, 'from a later release'],
  [{ ...status, created: 2 ** 40 }, 'status.created'],
])('a record that cannot be trusted is refused', async (given, words) => {
  await expect(new RecordReader(folderWith(recordedExperiment(owner, spec, given))).read()).rejects.toThrow(words);
});
