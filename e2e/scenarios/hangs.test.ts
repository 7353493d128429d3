import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { run } from '../../scripts/process.ts';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { image } from '../cluster/images.ts';
import { hanging, stallingSoon } from './fixtures/hanging.ts';
import { edit, expectUnbroken, finish, stalled, submit, test } from './fixtures/kit.ts';

const LIBRARIES = `${VOLUME_PATH}/environment`;

const suspended = (s) =>
  s.until('the suspension', async () => (await s.experiment('run')).status.phase === 'Suspended', 300_000);

async function expectCompleted(s) {
  finish(s, 'run');
  const experiment = await s.waitFor('run', 'Complete');
  expectUnbroken(s, experiment, await s.get('trials', 'run-0'));
  return experiment;
}

function withInit(s, script, more = {}) {
  const [{ image, securityContext }] = s.template().spec.containers;
  const initContainers = [{ name: 'helper', image, securityContext, command: ['sh', '-c', script], ...more }];
  return s.template({ pod: { initContainers, terminationGracePeriodSeconds: 2 } });
}

describe.concurrent('no hang holds a GPU in silence', () => {
  test('suspend completes when a sidecar stops answering', async ({ s }) => {
    const { status } = await hanging(s, { template: s.template({ pod: { terminationGracePeriodSeconds: 2 } }) });
    await s.signal(status.worker, 'tunelet', 'SIGSTOP');
    await edit(s, 'run', { suspend: true });
    await suspended(s);
    expect(await s.get('pods', status.worker)).toBeUndefined();
  });

  test("a DataLoader's worker hangs: the trial times out with both stacks, and leaves no process", async ({ s }) => {
    await run(['cp', '--archive', '--link', dirname(dirname(pythonEnvironment('science'))), s.volumePath(LIBRARIES)]);
    const spec = {
      trainable: { python: 'train.py:Train', interpreter: [`${LIBRARIES}/bin/python`] },
      template: s.template({ image: await image(s.cluster, 'python') }),
      workers: { reuse: 'Process' },
      budget: { retries: 1 },
    };
    const source = readFileSync(join(ROOT, 'e2e/scenarios/fixtures/hanging_loader.py'), 'utf8');
    await s.submit('run', spec, { 'train.py': source });
    const hangs = async () => (await s.trials('run')).find(({ status }) => status?.iteration === 2);
    const { status: first } = await s.until('the trial to hang', hangs, 300_000);
    // The limit is long enough for the second attempt to import PyTorch on a busy node.
    await edit(s, 'run', { budget: { stepTimeout: '45s' } });
    const { status } = await s.waitFor('run', 'Failed');
    const trial = await s.get('trials', 'run-0');
    expect(trial.status).toMatchObject({ phase: 'Failed', reason: 'TimedOut', failures: 2, worker: first.worker });
    expect(trial.status.message).toMatch(/dataloader.py.* in step\n.*Another process:.*in __getitem__/s);
    expect(readFileSync(s.volumePath(`${status.directory}/shared/attempt-1`), 'utf8')).toBe('0 of 2 run');
  });

  test('suspend completes when the trainable hangs, and the trial resumes from its checkpoint', async ({ s }) => {
    await hanging(s);
    await edit(s, 'run', { suspend: true });
    await suspended(s);
    const { status } = await s.get('trials', 'run-0');
    expect(status).toMatchObject({ phase: 'Paused', message: expect.stringMatching(/killed.*main thread/s) });
    finish(s, 'run');
    await edit(s, 'run', { suspend: false });
    await expectCompleted(s);
  });

  test("the experiment's end completes when the trainable hangs", async ({ s }) => {
    await hanging(s);
    await edit(s, 'run', { budget: { duration: '1s' } });
    expect((await s.waitFor('run', 'Complete')).status).toMatchObject({
      reason: 'DurationReached',
      best: { value: 1 },
    });
  });

  test('an init container that hangs, and then a native sidecar that crashes, have a reason', async ({ s }) => {
    const crashing = { restartPolicy: 'Always', startupProbe: { exec: { command: ['false'] } } };
    const faults = [
      ['InitContainerWaiting', /init container helper has not ended/, withInit(s, 'sleep 9999')],
      ['NativeSidecarCrashing', /helper exits with code 3/, withInit(s, 'exit 3', crashing)],
    ];
    await submit(s, 'run', { template: faults[0][2] });
    for (const [reason, words, template] of faults) {
      await edit(s, 'run', { template });
      expect(await stalled(s, 'run', reason)).toMatch(words);
      await s.until(`the Trial to show ${reason}`, async () => (await s.trials('run'))[0].status.reason === reason);
    }
    await edit(s, 'run', { template: withInit(s, 'true', { restartPolicy: undefined }) });
    await expectCompleted(s);
  });

  test('a long silence stalls the experiment until the step ends', async ({ s }) => {
    await hanging(s, { template: stallingSoon(s) });
    expect(await stalled(s, 'run', 'LongSilence')).toMatch(/^run-0 has been in one step .* after iteration 2/);
    const series = `tunelet_experiment_stalled{namespace="${s.namespace}",reason="LongSilence"} == 1`;
    await s.until("the alert's series", async () => (await s.prometheus(series)).length > 0);
    const { status } = await expectCompleted(s);
    expect(status.conditions.find(({ type }) => type === 'Stalled').status).toBe('False');
    expect(status.warnings.map(({ reason }) => reason)).toContain('LongSilence');
  });
});
