import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { VOLUME_PATH } from '../../../trial-runner/protocol/layout.ts';
import { folderAnswerSchema } from '../../../trial-runner/protocol/record.ts';
import { scratch } from '../../../trial-runner/runner/fixtures/rig.ts';
import { FolderRequests } from '../../../trial-runner/sidecar/folder/requests.ts';
import { specHashOf } from '../finished/state.ts';
import { eventually, startLeader, trialOf } from '../fixtures/controller.ts';
import { scripted } from '../fixtures/loopback.ts';
import { owner, specWith } from '../fixtures/pods.ts';
import { FOLDER_ANNOTATION, RESTORE_ANNOTATION } from '../record/folder.ts';
import { recordedExperiment } from '../record/objects.ts';

const helper = vi.hoisted(() => ({ answer: undefined }));
vi.mock('../workers/pod-set.ts', async (original) => ({
  ...(await original()),
  PodSet: class {
    size = 0;
    constructor(context) {
      this.notice = (worker, notice) => context.notify({ type: 'notice', worker, notice });
    }
    adopt() {}
    stop() {}
    stopAll() {}
    start({ name }) {
      setImmediate(() => this.notice(name, { type: 'hello', reports: [], draining: false, records: true }));
    }
    async send(worker, order) {
      if (order.type === 'folder')
        this.notice(worker, { type: 'taskDone', id: order.id, folder: await helper.answer(order) });
    }
  },
}));

const FOLDER = 'run-aaaaaaaa';
const earlier = { name: 'run', namespace: 'elsewhere', uid: 'aaaaaaaa-1' };
const spec = specWith({
  storage: { claimName: 'volume' },
  objectives: [{ metric: 'score', mode: 'max' }],
  parameters: [{ name: 'x', int: { min: 0, max: 9 } }],
  budget: { trials: 2 },
});
const status = {
  format: 1,
  observedGeneration: 3,
  phase: 'Succeeded',
  conditions: [],
  trials: { pending: 0, running: 0, paused: 0, succeeded: 2, stopped: 0, failed: 0 },
  created: 2,
  search: { algorithm: 'random', seed: 5 },
  best: { trial: 'run-1', value: 1, parameters: { x: 1 } },
  directory: `${VOLUME_PATH}/${FOLDER}`,
  startTime: 'then',
  specHash: specHashOf({ spec }),
};

function patched(object, patch) {
  if (!Array.isArray(patch)) {
    const annotations = Object.entries({ ...object.metadata.annotations, ...patch.metadata.annotations });
    return {
      ...object,
      metadata: { ...object.metadata, annotations: Object.fromEntries(annotations.filter(([, v]) => v)) },
    };
  }
  for (const { path, value } of patch) {
    const [, first, second] = path.split('/');
    Object.assign(second ? object[first] : object, { [second ?? first]: value });
  }
  return object;
}

/** A leader on an API server without a garbage collector, and a folder that an earlier experiment has recorded. */
async function restoring(metadata, { recorded = status, trials = [], folders = [], onRequest } = {}) {
  const volume = scratch();
  const requests = new FolderRequests(volume);
  helper.answer = async (order) =>
    folderAnswerSchema.parse(await requests.answer({ ...order, root: order.root.replace(VOLUME_PATH, volume) }));
  const objects = [0, 1].map((number) => [number, trialOf(number, { value: number })]);
  const entries = [['experiment', recordedExperiment(earlier, spec, recorded)], ...objects].map(([key, object]) => ({
    key,
    version: '1',
    time: 0,
    object,
  }));
  await helper.answer({ root: status.directory, experiment: earlier, request: { kind: 'write', entries } });
  for (const path of folders) mkdirSync(join(volume, FOLDER, path), { recursive: true });

  const experiment = { metadata: { ...owner, generation: 1, resourceVersion: '1', ...metadata }, spec };
  const stored = {
    experiments: { run: experiment },
    trials: Object.fromEntries(trials.map((it) => [it.metadata.name, it])),
    pods: {},
  };
  let version = 1;
  const { api } = await scripted((request) => {
    const { method, path, query, body } = request;
    const [, resource, named] = /\/(experiments|trials|pods)(?:\/([^/]+))?/.exec(path) ?? [];
    if (!resource || path.includes('elsewhere')) return [404, {}];
    if (query.dryRun) return [201, body];
    onRequest?.(request, stored);
    const [all, name] = [stored[resource], named ?? body?.metadata.name];
    if (!name) return [200, { items: Object.values(all), metadata: { resourceVersion: `${version}` } }];
    if (!all[name] && method !== 'POST') return [404, {}];
    if (method === 'GET') return [200, all[name]];
    all[name] =
      method === 'PATCH' ? patched(all[name], body) : method === 'PUT' ? { ...all[name], status: body.status } : body;
    all[name].metadata.resourceVersion = `${++version}`;
    return [200, all[name]];
  });
  const { events } = await startLeader(api);
  const reaches = (expected) => eventually(() => expect(stored.experiments.run.status).toMatchObject(expected));
  return { stored, reaches, events: () => events.record.mock.calls.map(([, , cause]) => cause) };
}

const requested = { annotations: { [RESTORE_ANNOTATION]: FOLDER } };

test('a Trial that the garbage collector deletes just after it was taken up is created again', async () => {
  const stale = trialOf(1, { value: 1 });
  stale.metadata.ownerReferences[0].uid = earlier.uid;
  const onRequest = ({ method, path }, { trials }) => {
    if (method === 'GET' && path.endsWith('/trials') && trials['run-1'] === stale && trials['run-0'])
      delete trials['run-1'];
  };
  const { stored, reaches } = await restoring(requested, { trials: [stale], onRequest });
  await reaches({ phase: 'Succeeded', best: status.best, folder: { owner: owner.uid, term: 1 } });
  expect(stored.trials['run-1']).not.toBe(stale);
  expect(Object.values(stored.trials).map((trial) => trial.status.value)).toEqual([0, 1]);
  await eventually(() => expect(stored.experiments.run.metadata.annotations).toEqual({ [FOLDER_ANNOTATION]: FOLDER }));
});

test('the number of a trial whose files nothing explains is not used again', async () => {
  const recorded = { ...status, best: undefined };
  const { stored, reaches, events } = await restoring(requested, { recorded, folders: ['trials/2/attempt-0'] });
  await reaches({ phase: 'Succeeded', created: 3, trials: { succeeded: 2, stopped: 1 }, best: { trial: 'run-1' } });
  expect(Object.keys(stored.trials).sort()).toEqual(['run-0', 'run-1']);
  expect(events()).toContainEqual({ reason: 'Restored', message: expect.stringContaining('for trial 2.') });
});

test.each([
  [{ annotations: { [RESTORE_ANNOTATION]: '../run-aaaaaaaa' } }, "must be a folder's name"],
  [{ annotations: { [RESTORE_ANNOTATION]: 'other-aaaaaaaa' } }, 'Only an Experiment named other'],
  [{ annotations: { [RESTORE_ANNOTATION]: 'run-bbbbbbbb' } }, 'has no folder run-bbbbbbbb'],
  [
    { annotations: { [FOLDER_ANNOTATION]: 'run-bbbbbbbb' }, labels: { 'velero.io/restore-name': 'r' } },
    'has no folder',
  ],
])('%j stalls, and trains nothing', async (metadata, words) => {
  const { stored, reaches } = await restoring(metadata);
  await reaches({ phase: 'Pending', reason: 'CannotRestore', message: expect.stringContaining(words) });
  expect(stored.trials).toEqual({});
});

test.each(['run-bbbbbbbb', 'other-aaaaaaaa'])(
  'a copy that is annotated with %s is a new experiment',
  async (folder) => {
    const { reaches } = await restoring({ annotations: { [FOLDER_ANNOTATION]: folder } });
    await reaches({ directory: `${VOLUME_PATH}/run-01234567`, folder: { term: 0 } });
  },
);
