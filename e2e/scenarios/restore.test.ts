import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { describe, expect } from 'vitest';
import { API_VERSION } from '../../operator/api/names.ts';
import { Scenario } from '../cluster/scenario.ts';
import { pathOnNodes } from '../cluster/state.ts';
import {
  COUNTER,
  counterSpec,
  edit,
  expectUnbroken,
  finish,
  noPods,
  reasons,
  resultsOf,
  stalled,
  submit,
  test,
  training,
} from './fixtures/kit.ts';

const FOLDER = 'tunelet.dev/folder';
const RESTORE_FROM = 'tunelet.dev/restore-from';
const gated = { gated: true };
const reused = { workers: { reuse: 'Process' } };
/** With no seed, so an experiment that started again would draw other values. */
const drawn = {
  ...reused,
  parameters: [{ name: 'x', float: { min: 0, max: 1 } }],
  search: { algorithm: 'random' },
  budget: { trials: 3, parallel: 1 },
};

function scratch(onTestFinished) {
  const dir = mkdtempSync(join(tmpdir(), 'restore-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

const backup = async (s) => ({ experiment: await s.experiment('run'), trials: await s.trials('run') });
const scores = (trials) => trials.map(({ spec, status }) => [spec.parameters, status.phase, status.value]);
const stepsOf = (s, { experiment, trials }) => trials.map(({ spec }) => resultsOf(s, experiment, spec.number));

async function remove(s) {
  await s.kubectl('delete', 'experiment', 'run');
  await s.until('its Trials to go', async () => (await s.trials('run')).length === 0);
  await noPods(s, 'run');
}

/** As a backup tool does: the same name and a new UID, and then the status. An object that exists is left alone. */
async function putBack(s, { apiVersion, kind, metadata, spec, status }, { withStatus, withOwners } = {}) {
  const { name, labels, annotations } = metadata;
  const ownerReferences = withOwners ? metadata.ownerReferences : undefined;
  const file = join(mkdtempSync(join(tmpdir(), 'object-')), 'object.json');
  writeFileSync(
    file,
    JSON.stringify({ apiVersion, kind, metadata: { name, labels, annotations, ownerReferences }, spec }),
  );
  try {
    await s.kubectl('create', '-f', file);
    const patch = `--patch=${JSON.stringify({ status })}`;
    if (withStatus) await s.kubectl('patch', kind, name, '--subresource=status', '--type=merge', patch);
  } catch (error) {
    if (!/AlreadyExists|NotFound/.test(error.message)) throw error;
  } finally {
    rmSync(join(file, '..'), { recursive: true });
  }
}

/** Waits for a status that the operator wrote for this Experiment, and not the backup's. */
async function restored(s, phase) {
  return s.until(`run to be restored, and ${phase}`, async () => {
    const experiment = await s.experiment('run');
    const { metadata, status } = experiment;
    const isCurrent = status?.folder?.owner === metadata.uid && status.observedGeneration === metadata.generation;
    return isCurrent && status.phase === phase && experiment;
  });
}

async function json(s, ...args) {
  const { code, stdout, stderr } = await s.tunelet(...args, '-o', 'json');
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Another namespace, whose claim `shared` is the same volume. */
async function neighbour(s, onTestFinished) {
  const other = await Scenario.open();
  const name = `${other.namespace}-shared`;
  const size = { storage: '1Gi' };
  const both = { accessModes: ['ReadWriteMany'], storageClassName: '' };
  const { spec } = await s.cluster.api(`/api/v1/persistentvolumes/${s.namespace}-${s.claim}`);
  await other.apply([
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      spec: { ...both, capacity: size, hostPath: spec.hostPath },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'shared' },
      spec: { ...both, resources: { requests: size }, volumeName: name },
    },
  ]);
  onTestFinished(async () => {
    await other.close();
    await s.cluster.kubectl(['delete', 'persistentvolume', name, '--wait=false']);
  }, 300_000);
  return other;
}

describe.concurrent('after kubectl delete', () => {
  test('a finished experiment is read from its folder, and its file starts a new one', async ({
    s,
    onTestFinished,
  }) => {
    const roles = new Set();
    await s.watch('pods', (_, { metadata }) => roles.add(metadata.labels['tunelet.dev/role']));
    const template = s.template();
    template.spec.containers[0].env = [{ name: 'API_KEY', value: 'not-for-the-volume' }];
    const spec = { ...counterSpec({ trials: 2 }), template, code: await s.code(COUNTER) };
    await s.submit('run', spec);
    const { status } = await s.waitFor('run', 'Complete');
    expect([...roles]).toEqual(['trials']);
    const rows = await json(s, 'results', 'run');
    await remove(s);

    const home = scratch(onTestFinished);
    const copy = join(home, 'copy');
    cpSync(s.volumePath(status.directory), copy, { recursive: true });
    for (const name of readdirSync(join(copy, 'record')))
      expect(readFileSync(join(copy, 'record', name), 'utf8')).not.toContain('not-for-the-volume');
    const moved = (value) => JSON.parse(JSON.stringify(value).replaceAll(status.directory, copy));
    expect(await json(s, 'results', copy)).toEqual(moved(rows));
    expect(await json(s, 'best', copy)).toEqual(moved(status.best));
    expect((await s.tunelet('logs', copy)).stdout).toContain('run-1 has begun');

    const claim = ['run', '--claim', s.claim];
    expect(await json(s, 'results', ...claim, '--steps')).toHaveLength(4);
    await s.tunelet('download', ...claim, '--to', join(home, 'best'));
    expect(readdirSync(join(home, 'best'))).toEqual(readdirSync(s.volumePath(status.best.checkpoint)));
    expect(await s.list('experiments')).toEqual([]);

    await s.submit('run', spec);
    expect((await s.waitFor('run', 'Complete')).status.directory).not.toBe(status.directory);
    expect((await s.tunelet('best', ...claim)).stderr).toContain('several folders of run');
  });

  test.for(['running', 'suspended'])(
    'a %s experiment is read, and continues on request',
    async (state, { s, onTestFinished }) => {
      const home = scratch(onTestFinished);
      const file = join(scratch(onTestFinished), 'experiment.json');
      const spec = counterSpec({ trials: 2, config: gated, budget: { parallel: 2 }, workers: { trialsPerPod: 2 } });
      const rest = { template: s.template(), storage: { claimName: s.claim } };
      writeFileSync(join(home, 'counter.mjs'), COUNTER['counter.mjs']);
      writeFileSync(
        file,
        JSON.stringify({
          apiVersion: API_VERSION,
          kind: 'Experiment',
          metadata: { name: 'run' },
          spec: { ...spec, ...rest },
        }),
      );
      await s.tunelet('submit', file, '--code', home, '--name', 'run');
      await training(s, 'run', 2);
      const { directory } = (await s.experiment('run')).status;
      const folder = s.volumePath(directory);
      if (state === 'suspended') {
        await edit(s, 'run', { suspend: true });
        await restored(s, 'Suspended');
      } else
        await s.until('a value in the record', async () => (await s.tunelet('best', folder)).stdout.includes('run-1'));
      await remove(s);
      expect(await json(s, 'best', folder)).toMatchObject({ trial: 'run-1', value: 1 });
      const phase = state === 'suspended' ? 'Paused' : 'Running';
      expect((await json(s, 'results', folder)).map((row) => row.phase)).toEqual([phase, phase]);

      expect(await s.tunelet('submit', file, '--code', home, '--restore', basename(directory))).toMatchObject({
        code: 0,
      });
      finish(s, 'run');
      const experiment = await restored(s, 'Succeeded');
      expect(experiment.status).toMatchObject({ directory, best: { trial: 'run-1', value: 1 } });
      expect(experiment.metadata.annotations).toEqual({ [FOLDER]: basename(directory) });
      expect(await reasons(s, 'run')).toContain('Restored');
      // The garbage collector may have ended a running trial without a checkpoint.
      if (state === 'suspended') for (const trial of await s.trials('run')) expectUnbroken(s, experiment, trial);
    },
  );
});

describe.concurrent('a backup', () => {
  test('is restored in any order, with or without statuses and owners, and nothing trains again', async ({ s }) => {
    await submit(s, 'run', drawn);
    await s.waitFor('run', 'Complete');
    const stored = await backup(s);
    const steps = stepsOf(s, stored);
    const { experiment, trials } = stored;
    const fromGit = { ...experiment, metadata: { name: 'run' } };
    for (const [objects, options] of [
      [[experiment, ...trials], { withStatus: true }],
      [[...trials, fromGit], {}],
      [[trials[2], experiment, trials[0]], { withOwners: true }],
    ]) {
      await remove(s);
      for (const object of objects) await putBack(s, object, options);
      const { status } = await restored(s, 'Succeeded');
      expect(status).toMatchObject({ best: experiment.status.best, trials: experiment.status.trials });
      expect(scores(await s.trials('run'))).toEqual(scores(trials));
    }
    await edit(s, 'run', { budget: { trials: 4 } });
    expect((await s.waitFor('run', 'Complete')).status.trials.succeeded).toBe(4);
    expect(stepsOf(s, stored)).toEqual(steps);
  });

  test('that is older than the folder gets the later trials from it, and an edited copy starts anew', async ({ s }) => {
    await submit(s, 'run', { ...drawn, budget: { trials: 1 } });
    await s.waitFor('run', 'Complete');
    const old = await backup(s);
    await edit(s, 'run', { budget: { trials: 3 } });
    await s.waitFor('run', 'Complete');
    const { experiment, trials } = await backup(s);
    await remove(s);
    for (const object of [old.experiment, ...old.trials]) await putBack(s, object, { withStatus: true });
    expect((await restored(s, 'Succeeded')).status.best).toEqual(experiment.status.best);
    expect(scores(await s.trials('run'))).toEqual(scores(trials));

    await remove(s);
    await putBack(s, { ...old.experiment, spec: { ...old.experiment.spec, config: { stepMs: 1 } } });
    expect((await restored(s, 'Succeeded')).status.directory).not.toBe(experiment.status.directory);
    expect(await reasons(s, 'run')).toContain('NotRestored');
  });

  test('of a population continues from its donors as if nothing had happened', async ({ s }) => {
    const scheduler = { pbt: { interval: 2, synchronous: true } };
    const search = { algorithm: 'random', seed: 1 };
    const budget = { trials: 2, parallel: 2, iterations: 4 };
    await submit(s, 'run', { ...drawn, workers: { reuse: 'Process', trialsPerPod: 2 }, scheduler, search, budget });
    await s.waitFor('run', 'Complete');
    const { experiment, trials } = await backup(s);
    expect(experiment.status.exploits).toBeGreaterThan(0);
    await remove(s);
    await putBack(s, experiment);
    await restored(s, 'Succeeded');
    const content = (all) => all.map(({ spec, status }) => ({ spec, status }));
    expect(content(await s.trials('run'))).toEqual(content(trials));
    await edit(s, 'run', { budget: { iterations: 6 } });
    await s.waitFor('run', 'Complete');
    expect((await s.trials('run')).map(({ status }) => status.metrics.count)).toEqual([6, 6]);
  });

  test('of a folder with no record waits for its Trials, and takes their results from the attempts', async ({ s }) => {
    await submit(s, 'run', drawn);
    await s.waitFor('run', 'Complete');
    const stored = await backup(s);
    const steps = stepsOf(s, stored);
    await remove(s);
    rmSync(join(s.volumePath(stored.experiment.status.directory), 'record'), { recursive: true });
    await putBack(s, stored.experiment);
    expect(await stalled(s, 'run', 'CannotRestore')).toContain('trial 0, 1, 2');
    for (const trial of stored.trials) await putBack(s, { ...trial, metadata: { ...trial.metadata, annotations: {} } });
    expect((await restored(s, 'Succeeded')).status.best).toEqual(stored.experiment.status.best);
    expect(scores(await s.trials('run'))).toEqual(scores(stored.trials));
    expect(stepsOf(s, stored)).toEqual(steps);
  });

  test('beside its original is stalled, and only the owner of the folder can delete it', async ({
    s,
    onTestFinished,
  }) => {
    const other = await neighbour(s, onTestFinished);
    await submit(s, 'run', { config: gated, storage: { claimName: s.claim, onDelete: 'Delete' } });
    await training(s, 'run');
    const { experiment } = await s.until('its annotation', async () => {
      const stored = await backup(s);
      return stored.experiment.metadata.annotations[FOLDER] && stored;
    });
    const folder = s.volumePath(experiment.status.directory);
    const { configMap } = experiment.spec.code;
    await other.apply({ ...(await s.get('configmaps', configMap)), metadata: { name: configMap } });
    await putBack(other, {
      ...experiment,
      spec: { ...experiment.spec, storage: { claimName: 'shared', onDelete: 'Delete' } },
    });
    expect(await stalled(other, 'run', 'FolderInUse')).toContain(`belongs to the Experiment ${s.namespace}/run`);

    // On request, as from another cluster, only the volume shows that the original is alive.
    await other.kubectl('annotate', 'experiment', 'run', `${RESTORE_FROM}=${basename(folder)}`);
    await other.until('its heartbeat to be seen', async () =>
      (await stalled(other, 'run', 'FolderInUse')).includes('is writing'),
    );
    expect(await other.trials('run')).toEqual([]);
    await edit(s, 'run', { suspend: true });
    await training(other, 'run');

    await edit(s, 'run', { suspend: false });
    expect(await stalled(s, 'run', 'FolderInUse')).toContain(`${other.namespace}/run has taken over`);
    await noPods(s, 'run');
    await s.kubectl('delete', 'experiment', 'run');
    await s.until('its Event', async () => (await reasons(s, 'run')).includes('PurgeAbandoned'));
    finish(s, 'run');
    const copy = await restored(other, 'Succeeded');
    expectUnbroken(s, copy, (await other.trials('run'))[0]);
    await other.kubectl('delete', 'experiment', 'run');
    expect(existsSync(folder)).toBe(false);
  });
});

describe.concurrent('what a user does to the objects', () => {
  test('a Trial is taken up or refused', async ({ s }) => {
    await submit(s, 'run', { ...reused, trials: 2 });
    await s.waitFor('run', 'Complete');
    const { trials } = await backup(s);
    const spec = { experiment: 'run', number: 7, attempt: 0, parameters: { x: 9 } };
    const made = { apiVersion: API_VERSION, kind: 'Trial', spec };
    await putBack(s, { ...made, metadata: { name: 'mine' } });
    await putBack(s, { ...made, metadata: { name: 'run-7' } });
    await putBack(s, { ...trials[0], metadata: { ...trials[0].metadata, name: 'copy' } }, { withOwners: true });
    await putBack(s, { ...made, metadata: { name: 'lost-7' }, spec: { ...spec, experiment: 'lost' } });
    for (const name of ['mine', 'run-7', 'copy', 'lost-7'])
      await s.until(
        `${name} to be refused`,
        async () => (await s.get('trials', name)).status?.reason === 'TrialRefused',
      );
    expect(await json(s, 'results', 'run')).toHaveLength(2);

    await s.kubectl('delete', 'trial', 'run-1');
    await putBack(s, trials[1]);
    await s.until('run-1 to get its result back', async () => (await s.get('trials', 'run-1')).status?.value === 1);
    expect((await restored(s, 'Succeeded')).status.best.trial).toBe('run-1');
  });

  test.for(['running', 'finished'])(
    'kubectl replace of a %s experiment keeps onDelete: Delete',
    async (state, { s, onTestFinished }) => {
      await submit(s, 'run', { config: gated, storage: { claimName: s.claim, onDelete: 'Delete' } });
      if (state === 'finished') finish(s, 'run');
      await (state === 'finished' ? s.waitFor('run', 'Complete') : training(s, 'run'));
      const { apiVersion, kind, spec, status } = await s.experiment('run');
      const file = join(scratch(onTestFinished), 'experiment.json');
      writeFileSync(file, JSON.stringify({ apiVersion, kind, metadata: { name: 'run' }, spec }));
      await s.until('the replacement', () => s.kubectl('replace', '-f', file));
      await s.until('its finalizer and annotation', async () => {
        const { finalizers, annotations } = (await s.experiment('run')).metadata;
        return finalizers && annotations?.[FOLDER];
      });
      await s.kubectl('delete', 'experiment', 'run');
      expect(existsSync(s.volumePath(status.directory))).toBe(false);
    },
  );

  test('a deletion right after the finalizer was dropped purges the files, or says that they stay', async ({ s }) => {
    await submit(s, 'run', { storage: { claimName: s.claim, onDelete: 'Delete' } });
    const { status } = await s.waitFor('run', 'Complete');
    const patch = '--patch={"metadata":{"finalizers":null}}';
    await s.kubectl('patch', 'experiment', 'run', '--type=merge', patch);
    await s.kubectl('delete', 'experiment', 'run');
    await s.until('the files to go, or an Event', async () => {
      const seen = await reasons(s, 'run');
      return !existsSync(s.volumePath(status.directory)) || seen.includes('PurgeAbandoned');
    });
  });

  test("a restore onto a folder that lacks a trial's files says so", async ({ s }) => {
    const spec = { ...counterSpec({ trials: 2, workers: { reuse: 'Process' } }), code: await s.code(COUNTER) };
    await s.submit('run', spec);
    const { spec: stored, status, apiVersion, kind } = await s.waitFor('run', 'Complete');
    await s.kubectl('delete', 'experiment', 'run', '--cascade=foreground');
    await s.cluster.onNode(['rm', '-r', pathOnNodes(s.volumePath(`${status.directory}/trials/1`))]);
    const annotations = { 'tunelet.dev/restore-from': status.directory.split('/').at(-1) };
    await s.apply({ apiVersion, kind, metadata: { name: 'run', annotations }, spec: stored });
    const { warnings } = (await s.waitFor('run', 'Complete')).status;
    expect(warnings).toEqual([{ reason: 'FilesMissing', message: expect.stringContaining('of trial 1') }]);
  });
});
