import { existsSync, readdirSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { edit, evict, expectUnbroken, finish, MODES, noPods, reasons, submit, test, training } from './fixtures/kit.ts';

const gated = { gated: true };

const attemptRuns = (s, name, attempt) =>
  s.until(`attempt ${attempt} of ${name} to train`, async () => {
    const { status } = await s.get('trials', name);
    return status.attempt === attempt && status.phase === 'Running' && status;
  });

describe.concurrent('the life cycle of an experiment', () => {
  test.for(MODES)('%s: a deleted pod, an evicted one and a suspension lose no step', async (reuse, { s }) => {
    await submit(s, 'run', { config: gated, workers: { reuse }, budget: { retries: 0 } });
    const [{ status: first }] = await training(s, 'run');
    expect(await s.kubectl('logs', first.worker)).toContain('run-0 has begun');
    await s.kubectl('delete', 'pod', first.worker, '--wait=false');
    await evict(s, (await attemptRuns(s, 'run-0', 1)).worker);
    await attemptRuns(s, 'run-0', 2);

    await edit(s, 'run', { suspend: true });
    await s.until('the suspension', async () => (await s.experiment('run')).status.phase === 'Suspended');
    expect(await s.pods('run')).toEqual([]);
    finish(s, 'run');
    await edit(s, 'run', { suspend: false });
    const experiment = await s.waitFor('run', 'Complete');
    expectUnbroken(s, experiment, await s.get('trials', 'run-0'));
    expect(await reasons(s, 'run')).toEqual(expect.arrayContaining(['PodDeleted', 'Evicted']));
  });

  test.for(MODES)('%s: a deleted Trial ends, and a lower parallel loses nothing', async (reuse, { s }) => {
    const checkpoints = { every: 1 };
    await submit(s, 'run', { trials: 3, config: gated, checkpoints, workers: { reuse }, budget: { parallel: 3 } });
    const [{ status: deleted }] = await training(s, 'run', 3);
    await s.kubectl('delete', 'trial', 'run-0');
    await s.until('its pod to end', async () => !(await s.get('pods', deleted.worker)));
    await edit(s, 'run', { budget: { parallel: 1 } });
    await training(s, 'run', 1);
    finish(s, 'run');
    const experiment = await s.waitFor('run', 'Complete');
    expect(experiment.status.trials).toMatchObject({ succeeded: 2, stopped: 1, failed: 0 });
    const trials = await s.trials('run');
    expect(trials.map(({ spec }) => spec.number)).toEqual([1, 2]);
    for (const trial of trials) expectUnbroken(s, experiment, trial);
  });

  test.for(MODES)('%s: running out of memory is named, and a higher limit fixes it', async (reuse, { s }) => {
    const limit = (memory) => s.template({ container: { resources: { limits: { memory } } } });
    const spec = { config: { megabytes: 200 }, workers: { reuse }, template: limit('96Mi') };
    await submit(s, 'run', { ...spec, trials: 2, budget: { trials: 1, retries: 0 } });
    const { status } = await s.waitFor('run', 'Failed');
    expect(status.message).toContain('96Mi');
    expect((await s.get('trials', 'run-0')).status).toMatchObject({ phase: 'Failed', reason: 'OutOfMemory' });
    await edit(s, 'run', { template: limit('512Mi'), budget: { trials: 2 } });
    expect((await s.waitFor('run', 'Complete')).status.trials).toMatchObject({ failed: 0, succeeded: 2 });
  });

  test.for(MODES)('%s: a trainable that always throws fails with its message', async (reuse, { s }) => {
    const budget = { retries: 1, maxFailedTrials: 0 };
    await submit(s, 'run', { trials: 50, config: { fail: 'the data is on fire' }, workers: { reuse }, budget });
    const { status } = await s.waitFor('run', 'Failed');
    expect(status.message).toContain('the data is on fire');
    expect((await s.get('trials', 'run-0')).status).toMatchObject({
      phase: 'Failed',
      failures: 2,
      message: expect.stringContaining('the data is on fire'),
    });
    await noPods(s, 'run');
  });

  test.for(MODES)('%s: reaching the goal ends every pod', async (reuse, { s }) => {
    const objectives = [{ metric: 'total', mode: 'max', goal: 10 }];
    await submit(s, 'run', { trials: 2, config: gated, objectives, workers: { reuse }, budget: { parallel: 2 } });
    const { status } = await s.waitFor('run', 'Complete');
    expect(status).toMatchObject({ reason: 'GoalReached', best: { trial: 'run-1' }, trials: { stopped: 1 } });
    await noPods(s, 'run');
  });

  test.for(MODES)('%s: a preempted pod resumes with no retry used, and its wait is named', async (reuse, { s }) => {
    // A resource of its own, so that only this test's pods compete for it.
    const resource = `example.com/${s.namespace}`;
    const [node] = (await s.cluster.api('/api/v1/nodes')).items;
    const advertise = (amount) => {
      const patch = JSON.stringify({
        status: { capacity: { [resource]: amount }, allocatable: { [resource]: amount } },
      });
      return s.kubectl('patch', 'node', node.metadata.name, '--subresource=status', '--type=merge', '-p', patch);
    };
    const container = { resources: { limits: { [resource]: 1 } } };
    await advertise('1');
    await submit(s, 'run', {
      config: gated,
      template: s.template({ container }),
      workers: { reuse },
      budget: { retries: 0 },
    });
    await training(s, 'run');
    await s.apply({
      apiVersion: 'scheduling.k8s.io/v1',
      kind: 'PriorityClass',
      metadata: { name: s.namespace },
      value: 10,
    });
    const { spec } = s.template({
      container: { ...container, command: ['sleep', '600'] },
      pod: { priorityClassName: s.namespace, terminationGracePeriodSeconds: 1 },
    });
    await s.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'urgent' }, spec });
    expect((await s.waitFor('run', 'Stalled')).status).toMatchObject({
      reason: 'Unschedulable',
      message: expect.stringContaining(resource),
    });
    finish(s, 'run');
    await s.kubectl('delete', 'pod/urgent', `priorityclass/${s.namespace}`);
    expectUnbroken(s, await s.waitFor('run', 'Complete'), await s.get('trials', 'run-0'));
    expect(await reasons(s, 'run')).toContain('Preempted');
    await advertise(null);
  });

  test('a killed sidecar or trainable uses a retry, and the trial resumes from a checkpoint', async ({ s }) => {
    await submit(s, 'run', { config: gated, checkpoints: { every: 2 } });
    await s.until('a checkpoint', async () => (await s.get('trials', 'run-0')).status.checkpoint);
    await s.signal((await attemptRuns(s, 'run-0', 0)).worker, 'tunelet', 'SIGKILL');
    await s.signal((await attemptRuns(s, 'run-0', 1)).worker, 'trainable', 'SIGKILL');
    const { iteration } = await attemptRuns(s, 'run-0', 2);
    finish(s, 'run');
    await s.waitFor('run', 'Complete');
    const { status } = await s.get('trials', 'run-0');
    expect(status).toMatchObject({ failures: 2, metrics: { count: status.iteration } });
    expect(status.iteration).toBeGreaterThan(Math.max(2, iteration));
    expect(await reasons(s, 'run')).toEqual(expect.arrayContaining(['SidecarExited', 'ContainerExited']));
  });

  test.for(MODES)('%s: a third-party sidecar that never exits does not keep the GPU', async (reuse, { s }) => {
    const { image } = s.template().spec.containers[0];
    const pod = { terminationGracePeriodSeconds: 5, containers: [{ name: 'proxy', image, command: ['sleep', '600'] }] };
    await submit(s, 'run', { template: s.template({ gpus: 1, pod }), workers: { reuse } });
    expect((await s.waitFor('run', 'Complete')).status.trials.succeeded).toBe(1);
    await noPods(s, 'run');
  });

  test('a long name that starts with a digit and has dots runs, and a raised budget resumes it', async ({ s }) => {
    const name = '9.lives.'.padEnd(63, 'x');
    await expect(submit(s, `${name}x`)).rejects.toThrow(/63/);
    await submit(s, name, { trials: 3, workers: { reuse: 'Process' }, budget: { trials: 1 } });
    await s.waitFor(name, 'Complete');
    await noPods(s, name);
    await edit(s, name, { budget: { trials: 3, iterations: 5 } });
    await s.kubectl('wait', '--for=condition=Complete', `experiment/${name}`, '--timeout=300s');
    const [experiment, trials] = [await s.experiment(name), await s.trials(name)];
    expect(trials.map(({ status }) => status.iteration)).toEqual([5, 5, 5]);
    for (const trial of trials) expectUnbroken(s, experiment, trial);
  });

  test('trials share a pod, and a null parameter and a large /dev/shm reach them', async ({ s }) => {
    const probe = `import { statfsSync } from 'node:fs';
      export default ({ option }) => {
        const { blocks, bsize } = statfsSync('/dev/shm');
        return { isNull: Number(option === null), shm: blocks * bsize };
      };`;
    const spec = {
      trainable: { node: './probe.mjs' },
      parameters: [{ name: 'option', choice: [null, { nested: [null] }, 'text'] }],
      workers: { trialsPerPod: 3 },
      budget: { parallel: 3 },
      storage: undefined,
    };
    await s.submit('run', spec, { 'probe.mjs': probe });
    await s.waitFor('run', 'Complete');
    const trials = await s.trials('run');
    const seen = trials.map(({ spec, status }) => [spec.parameters.option, status.metrics.isNull]);
    expect(seen).toEqual(
      expect.arrayContaining([
        [null, 1],
        [{ nested: [null] }, 0],
        ['text', 0],
      ]),
    );
    expect(new Set(trials.map(({ status }) => status.worker)).size).toBe(1);
    expect(trials[0].status.metrics.shm).toBeGreaterThan(64 * 2 ** 20);
  });

  test('deleting an experiment ends its pods and keeps its files, and its name starts clean', async ({ s }) => {
    await submit(s, 'run', { config: gated });
    await training(s, 'run');
    const old = await s.experiment('run');
    await s.kubectl('delete', 'experiment', 'run');
    await submit(s, 'run');
    const fresh = await s.waitFor('run', 'Complete');
    await noPods(s, 'run');
    const trials = await s.trials('run');
    expect(trials.map(({ status }) => status.iteration)).toEqual([2]);
    expectUnbroken(s, fresh, trials[0]);
    expect(fresh.status.directory).not.toBe(old.status.directory);
    expect(existsSync(s.volumePath(old.status.directory))).toBe(true);
  });

  test.for(['background', 'foreground'])(
    'onDelete: Delete removes its folder and no other, in the %s',
    async (cascade, { s }) => {
      await submit(s, 'run', { config: gated, storage: { claimName: s.claim, subPath: 'team', onDelete: 'Delete' } });
      await training(s, 'run');
      finish(s, 'team/other');
      const team = s.volumePath('/mnt/tunelet/team');
      expect(readdirSync(team)).toHaveLength(2);
      await s.kubectl('delete', 'experiment', 'run', `--cascade=${cascade}`);
      expect(readdirSync(team)).toEqual(['other.finish']);
      await noPods(s, 'run');
    },
  );

  test('onDelete: Delete does not block the deletion of a namespace', async ({ s }) => {
    await submit(s, 'run', { config: gated, storage: { claimName: s.claim, onDelete: 'Delete' } });
    await training(s, 'run');
    expect((await s.experiment('run')).metadata.finalizers).toHaveLength(1);
    await s.kubectl('delete', 'namespace', s.namespace, '--timeout=240s');
    expect(await s.get('experiments', 'run')).toBeUndefined();
  });
});
