import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Runner, Spawner } from '../runner/contract.ts';
import { type Launcher, launcherSpawner } from '../runner/hosts/index.ts';
import { containerLost, errorText } from '../runner/outcomes.ts';
import { createRunner } from '../runner/runner.ts';
import type { SidecarConfig } from './config.ts';
import { FolderGuard } from './folder/guard.ts';
import { codeDir, handOver, hostsDir } from './handover.ts';
import type { Backend, Server } from './server.ts';
import { startServerThread } from './server-thread.ts';
import { useServiceAccount } from './service-account.ts';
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
  const { cpus, gpus, memoryLimit, prometheusUrl, podName, paths } = config;
  return createRunner({
    spawn: launcher?.spawn ?? refuseToSpawn,
    started: launcher?.connected,
    hostsDir: hostsDir(paths),
    runDir: join(paths.handover, 'run'),
    volume: paths.volume,
    cpus,
    gpus,
    memoryLimit,
    prometheusUrl,
    prometheusToken: config.prometheusSendToken ? useServiceAccount() : undefined,
    podName,
  });
}

function startWork({ boot }: SidecarConfig, guard: FolderGuard): void {
  if (!boot) return;
  guard.handle({ type: 'settings', settings: boot.settings });
  if (boot.record) guard.handle(boot.record);
  for (const assignment of boot.assignments) guard.handle({ type: 'assign', assignment });
}

async function listen(config: SidecarConfig, runner: Runner, guard: FolderGuard): Promise<Server> {
  const backend: Backend = {
    handle: (order) => guard.handle(order),
    connect: (send) => guard.connect(send),
    running: () => runner.running(),
  };
  const start = config.remoteVolume ? startServerThread : (await import('./server.ts')).startServer;
  return start(config, backend);
}

async function waitUntilAbandoned(
  { idleSeconds }: SidecarConfig,
  runner: Runner,
  server: Server,
): Promise<ShutdownCause> {
  for (let idle = 0; idle < IDLE_CHECKS; idle = runner.busy || server.isConnected() ? 0 : idle + 1) {
    await sleep((1000 * idleSeconds) / IDLE_CHECKS);
  }
  return 'abandoned';
}

async function shutDown(why: ShutdownCause, config: SidecarConfig, runner: Runner, server: Server): Promise<void> {
  const reserve = Math.min(CLOSING_SECONDS, config.graceSeconds / 2);
  const deadline = performance.now() + 1000 * (config.graceSeconds - reserve / 2);
  const withDeadline = (work: Promise<unknown>, limit = Infinity): Promise<unknown> =>
    Promise.race([work, sleep(Math.min(limit, Math.max(100, deadline - performance.now())))]);
  const writeTerminationMessage = (): void => {
    try {
      writeFileSync(config.paths.terminationLog, terminationMessageText(runner.reports(), config.containers));
    } catch (error) {
      server.log('warn', { error: errorText(error) }, 'the termination message cannot be written');
    }
  };

  server.log('info', { why }, 'the sidecar is shutting down');
  // In case the kubelet's SIGKILL comes before the drain ends.
  writeTerminationMessage();
  const outcome = why === 'lost' ? containerLost(config.memoryLimit) : undefined;
  await withDeadline(runner.drain(config.graceSeconds - reserve, outcome));
  writeTerminationMessage();
  // There is no need to wait for an ack: the operator finds in the termination message whatever it has not stored.
  await withDeadline(server.closeStream(), 1000);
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
    const guard = new FolderGuard(runner, config);
    startWork(config, guard);
    const server = await listen(config, runner, guard);
    const lost = launcher ? [launcher.lost.then((): ShutdownCause => 'lost')] : [];
    // The operator learns a pod's address only once the trainable's image is pulled, which may take minutes.
    const abandoned = Promise.resolve(launcher?.connected).then(() => waitUntilAbandoned(config, runner, server));
    await shutDown(await Promise.race([terminated, ...lost, abandoned]), config, runner, server);
    guard.close();
  } finally {
    await launcher?.close();
  }
}
