import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { readRun } from '../../operator/local/folder.ts';
import { canMount, unshared } from '../../scripts/namespaces.ts';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { CLI, temporaryFolder } from './harness.ts';

// Each run has a mount namespace of its own, in which one folder is a small tmpfs.

const TRAIN = `
import os, tempfile, torch

class Saving:
    def setup(self, config): self.score = 0
    def step(self):
        self.score += 1
        return {"score": self.score}
    def save_checkpoint(self, folder): torch.save([self.score, torch.zeros(250_000)], folder + "/model.pt")
    def load_checkpoint(self, folder): self.score = torch.load(folder + "/model.pt")[0]

def loading(config):
    for batch in torch.utils.data.DataLoader(torch.zeros(4, 1).expand(4, 1_000_000), num_workers=1): pass

def scratch(config):
    with tempfile.TemporaryDirectory(dir=os.path.dirname(__file__) + "/t") as folder: torch.save(torch.zeros(1_000_000), folder + "/model.pt")
`;

/** `prepare` mounts the tmpfs, since a run refuses a folder that already has `trials`. */
function runWithSmall(small, spec) {
  const trainable = { interpreter: [pythonEnvironment('science')], ...spec.trainable };
  const experiment = { apiVersion: 'tunelet.dev/v1alpha1', kind: 'Experiment', metadata: { name: 'full' } };
  const mount = `mkdir -p ${small.path} && mount -t tmpfs -o size=${small.size} tmpfs ${small.path}`;
  const full = {
    ...spec,
    trainable,
    prepare: { command: ['sh', '-c', mount] },
    objectives: [{ metric: 'score', mode: 'max' }],
  };
  const home = temporaryFolder({ 'train.py': TRAIN, 'full.json': JSON.stringify({ ...experiment, spec: full }) });
  const [program, ...args] = unshared(['--mount'], [process.execPath, CLI, 'run', 'full.json', '--dir', 'run']);
  const child = spawn(program, args, { cwd: home });
  onTestFinished(() => void child.kill('SIGKILL'));
  child.stdout.resume();
  child.stderr.resume();
  const read = () => readRun(join(home, 'run'));
  return { child, home, read, ended: once(child, 'close').then(read) };
}

describe.runIf(canMount())('a disk that is really full', () => {
  test('under torch.save stalls the trial with no retry used, until there is room', async () => {
    const { child, home, read, ended } = runWithSmall(
      { path: 'run/trials', size: '4m' },
      {
        trainable: { python: 'train.py:Saving' },
        checkpoints: { every: 2, keep: 0 },
        budget: { trials: 1, iterations: 12, retries: 0 },
      },
    );
    const isStalled = () => read()?.experiment.status?.reason === 'VolumeFull' || child.exitCode !== null;
    await vi.waitUntil(isStalled, { timeout: 400_000, interval: 50 });
    // On a busy machine one of the runner's own writes may fail before torch's error arrives.
    expect(read().experiment.status.message).toMatch(/is full.*(torch|ENOSPC)/s);
    const enter = ['--target', String(child.pid), '--mount', '--user', '--preserve-credentials'];
    // mount would repeat the present options, whose user id means nothing inside the namespace.
    const remount = ['mount', '--options-mode=ignore', '-o', 'remount,size=32m', join(home, 'run/trials')];
    execFileSync('nsenter', [...enter, ...remount]);
    const { status } = (await ended).trials[0];
    expect([status.phase, status.value, status.failures ?? 0]).toEqual(['Succeeded', 12, 0]);
  });

  test("under a DataLoader's workers is named as /dev/shm", async () => {
    const spec = { trainable: { python: 'train.py:loading' }, budget: { trials: 1, retries: 0 } };
    const { trials } = await runWithSmall({ path: '/dev/shm', size: '1m' }, spec).ended;
    expect(trials[0].status).toMatchObject({
      reason: 'SharedMemoryFull',
      message: expect.stringContaining('/dev/shm'),
    });
  });

  test('under a temporary folder is not named as the volume', async () => {
    const spec = { trainable: { python: 'train.py:scratch' }, budget: { trials: 1, retries: 0 } };
    const { trials } = await runWithSmall({ path: 't', size: '1m' }, spec).ended;
    expect(trials[0].status).toMatchObject({ reason: 'DiskFull', message: expect.stringContaining('has room') });
  });
});
