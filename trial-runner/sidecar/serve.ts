import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Runner, Spawner } from '../runner/contract.ts';
import { type Launcher, launcherSpawner } from '../runner/hosts/index.ts';
import { containerLost } from '../runner/outcomes.ts';
import { createRunner } from '../runner/runner.ts';
import type { SidecarConfig } from './config.ts';
import { codeDir, handOver, hostsDir } from './handover.ts';
import type { Server } from './server.ts';
import { terminationMessageText } from './termination-message.ts';

/** This much of the grace period is kept for the final reports and the termination message. */
const CLOSING_SECONDS = 2;
const IDLE_CHECKS = 20;

/** SIGTERM or SIGINT; the trainable's container has ended; or there has been neither work nor an operator. */
type ShutdownCause = 'terminated' | 'lost' | 'abandoned';

const refuseToSpawn: Spawner = () => ({
  kill() {},
  exited: Promise.resolve({ error: 'a helper pod has no trainable' }),
});

function startRunner(config: SidecarConfig, launcher: Launcher | undefined): Runner {
  const { cpus, memoryLimit, prometheusUrl, podName, paths, boot } = config;
  const runner = createRunner({
    spawn: launcher?.spawn ?? refuseToSpawn,
    started: launcher?.connected,
    hostsDir: hostsDir(paths),
    runDir: join(paths.handover, 'run'),
    volume: paths.volume,
    cpus,
    memoryLimit,
    prometheusUrl,
    podName,
  });
  if (boot) runner.handle({ type: 'settings', settings: boot.settings });
  for (const assignment of boot?.assignments ?? []) runner.handle({ type: 'assign', assignment });
  return runner;
}

async function waitUntilAbandoned(
  { idleSeconds }: SidecarConfig,
  runner: Runner,
  { stream }: Server,
): Promise<ShutdownCause> {
  for (let idle = 0; idle < IDLE_CHECKS; idle = runner.busy || stream.connected ? 0 : idle + 1) {
    await sleep((1000 * idleSeconds) / IDLE_CHECKS);
  }
  return 'abandoned';
}

async function shutDown(
  why: ShutdownCause,
  config: SidecarConfig,
  runner: Runner,
  { app, stream }: Server,
): Promise<void> {
  const reserve = Math.min(CLOSING_SECONDS, config.graceSeconds / 2);
  const deadline = performance.now() + 1000 * (config.graceSeconds - reserve / 2);
  const withDeadline = (work: Promise<unknown>, limit = Infinity): Promise<unknown> =>
    Promise.race([work, sleep(Math.min(limit, Math.max(100, deadline - performance.now())))]);
  const writeTerminationMessage = (): void => {
    try {
      writeFileSync(config.paths.terminationLog, terminationMessageText(runner.reports()));
    } catch (error) {
      app.log.warn({ err: error }, 'the termination message cannot be written');
    }
  };

  app.log.info({ why }, 'the sidecar is shutting down');
  // In case the kubelet's SIGKILL comes before the drain ends.
  writeTerminationMessage();
  const outcome = why === 'lost' ? containerLost(config.memoryLimit) : undefined;
  await withDeadline(runner.drain(config.graceSeconds - reserve, outcome));
  writeTerminationMessage();
  // There is no need to wait for an ack: the operator finds in the termination message whatever it has not stored.
  await withDeadline(stream.close(), 1000);
  await withDeadline(runner.close());
}

/** Runs a pod's work, and resolves when the pod should end. The trainable's container ends with it. */
export async function serve(config: SidecarConfig): Promise<void> {
  const terminated = new Promise<ShutdownCause>((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => resolve('terminated'));
  });
  // The trainable may be another user, and must be able to write in the folders that are created for it.
  process.umask(0);
  const { paths, helper, graceSeconds } = config;
  const launcher = helper ? undefined : launcherSpawner({ dir: paths.handover, cwd: codeDir(paths), graceSeconds });
  try {
    if (launcher) await handOver(paths);
    const runner = startRunner(config, launcher);
    const { startServer } = await import('./server.ts');
    const server = await startServer(config, runner);
    const lost = launcher ? [launcher.lost.then((): ShutdownCause => 'lost')] : [];
    // The operator learns a pod's address only once the trainable's image is pulled, which may take minutes.
    const abandoned = Promise.resolve(launcher?.connected).then(() => waitUntilAbandoned(config, runner, server));
    await shutDown(await Promise.race([terminated, ...lost, abandoned]), config, runner, server);
  } finally {
    await launcher?.close();
  }
}
