import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Runner, Spawner } from '../runner/contract.ts';
import { type Launcher, launcherSpawner } from '../runner/hosts/index.ts';
import { containerLost, errorText, outcomeOf } from '../runner/outcomes.ts';
import { createRunner } from '../runner/runner.ts';
import type { GroupConfig, SidecarConfig } from './config.ts';
import { FolderGuard } from './folder/guard.ts';
import type { Peers } from './group/peers.ts';
import { codeDir, handOver, hostsDir } from './handover.ts';
import type { Backend, Server } from './server.ts';
import { startServerThread } from './server-thread.ts';
import { useServiceAccount } from './service-account.ts';
import { terminationMessageText } from './termination-message.ts';

/** This much of the grace period is kept for the final reports and the termination message. */
const CLOSING_SECONDS = 2;
const IDLE_CHECKS = 20;
const RANKS_FIRST_MS = { after: 50, longest: 700 };

/**
 * SIGTERM or SIGINT; the trainable's container has ended; or there has been neither work nor an operator. In a group, the
 * first two may be true of another pod, which `problem` then names.
 */
interface ShutdownCause {
  why: 'terminated' | 'lost' | 'abandoned';
  problem?: string;
}

const refuseToSpawn: Spawner = () => ({
  kill() {},
  exited: Promise.resolve({ error: 'a helper pod has no trainable' }),
});

function startRunner(config: SidecarConfig, launcher: Launcher | undefined, peers: Peers | undefined): Runner {
  const { cpus, gpus, memoryLimit, prometheusUrl, podName, paths } = config;
  return createRunner({
    spawn: launcher?.spawn ?? refuseToSpawn,
    started: launcher?.connected.then(() => peers?.connected),
    group: peers && (() => peers.group),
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

async function listen(config: SidecarConfig, runner: Runner, guard: FolderGuard, peers?: Peers): Promise<Server> {
  const backend: Backend = {
    handle: (order) => (order.type === 'peers' ? peers?.open(order.pods) : guard.handle(order)),
    connect(send) {
      guard.connect(send);
      peers?.connect(send);
    },
    running: () => runner.running(),
  };
  const start = config.remoteVolume ? startServerThread : (await import('./server.ts')).startServer;
  return start(config, backend);
}

async function waitUntilAbandoned(
  { idleSeconds }: SidecarConfig,
  launcher: Launcher | undefined,
  work: { readonly busy: boolean },
  server: Server,
): Promise<ShutdownCause> {
  // The operator learns a pod's address only once the trainable's image is pulled, which may take minutes.
  await launcher?.connected;
  for (let idle = 0; idle < IDLE_CHECKS; idle = work.busy || server.isConnected() ? 0 : idle + 1) {
    await sleep((1000 * idleSeconds) / IDLE_CHECKS);
  }
  return { why: 'abandoned' };
}

async function shutDown(
  { why, problem }: ShutdownCause,
  config: SidecarConfig,
  runner: Runner,
  server: Server,
): Promise<void> {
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

  server.log('info', { why, problem }, 'the sidecar is shutting down');
  // In case the kubelet's SIGKILL comes before the drain ends.
  writeTerminationMessage();
  const lost = problem ? outcomeOf('ContainerLost', problem) : containerLost(config.memoryLimit);
  const outcome = why === 'lost' ? lost : undefined;
  await withDeadline(runner.drain(config.graceSeconds - reserve, outcome));
  writeTerminationMessage();
  // There is no need to wait for an ack: the operator finds in the termination message whatever it has not stored.
  await withDeadline(server.closeStream(), 1000);
  await withDeadline(runner.close());
}

async function runTrials(
  config: SidecarConfig,
  launcher: Launcher | undefined,
  ends: Promise<ShutdownCause>[],
): Promise<void> {
  const peers = config.group && new (await import('./group/peers.ts')).Peers(config, config.group);
  const runner = startRunner(config, launcher, peers);
  const guard = new FolderGuard(runner, config);
  startWork(config, guard);
  // Loading the server would delay the ranks' start, and the operator cannot connect this soon.
  if (peers)
    await Promise.race([peers.connected.then(() => sleep(RANKS_FIRST_MS.after)), sleep(RANKS_FIRST_MS.longest)]);
  const server = await listen(config, runner, guard, peers);
  const abandoned = waitUntilAbandoned(config, launcher, runner, server);
  await shutDown(await Promise.race([...ends, ...(peers ? [peers.ended] : []), abandoned]), config, runner, server);
  peers?.close();
  guard.close();
}

async function follow(
  config: SidecarConfig,
  group: GroupConfig,
  launcher: Launcher,
  terminated: Promise<unknown>,
): Promise<void> {
  const [{ Follower }, { startServer }] = await Promise.all([import('./group/follower.ts'), import('./server.ts')]);
  const follower = new Follower(config, group, launcher);
  const server = await startServer(config, follower);
  void launcher.connected.then(() => follower.addressFile.write(server.port));
  void terminated.then(() => follower.drain());
  await Promise.race([follower.released, launcher.lost, waitUntilAbandoned(config, launcher, follower, server)]);
  server.log('info', {}, 'the sidecar is shutting down');
  await Promise.race([follower.addressFile.remove(), sleep(1000 * CLOSING_SECONDS)]);
}

/** Runs a pod's work, and resolves when the pod should end. The trainable's container ends with it. */
export async function serve(config: SidecarConfig): Promise<void> {
  const terminated = new Promise<ShutdownCause>((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => resolve({ why: 'terminated' }));
  });
  // The trainable may be another user, and must be able to write in the folders that are created for it.
  process.umask(0);
  const { paths, helper, graceSeconds } = config;
  const launcher = helper ? undefined : launcherSpawner({ dir: paths.handover, cwd: codeDir(paths), graceSeconds });
  try {
    if (launcher) await handOver(paths);
    const lost = launcher ? [launcher.lost.then((): ShutdownCause => ({ why: 'lost' }))] : [];
    if (launcher && config.group?.rank) await follow(config, config.group, launcher, terminated);
    else await runTrials(config, launcher, [terminated, ...lost]);
  } finally {
    await launcher?.close();
  }
}
