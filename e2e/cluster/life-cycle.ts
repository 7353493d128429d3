import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { say } from '../../scripts/process.ts';
import { type Backend, type Handle, STATE } from './backend.ts';
import { Cluster } from './cluster.ts';
import { kind } from './kind/backend.ts';
import { native } from './native/backend.ts';
import { installPrometheus } from './prometheus.ts';
import { VOLUMES } from './workspace.ts';

const BACKENDS: Record<Handle['backend'], Backend> = { kind, native };
const HANDLE_FILE = join(STATE, 'handle.json');
export const GPUS = 4;

/** No test cluster can run on this machine. The message says why. */
export class NoCluster extends Error {}

/** The first backend that can run here, or the one that TUNELET_CLUSTER names. */
async function pickBackend(): Promise<Backend> {
  const wanted = process.env.TUNELET_CLUSTER;
  if (wanted && !Object.hasOwn(BACKENDS, wanted)) throw new Error(`TUNELET_CLUSTER is "${wanted}": use kind or native`);
  const problems = [];
  for (const [name, backend] of Object.entries(BACKENDS)) {
    if (wanted && name !== wanted) continue;
    const problem = await backend.whyUnavailable();
    if (!problem) return backend;
    problems.push(`the ${name} cluster cannot start: ${problem}`);
  }
  throw new NoCluster(problems.join('; '));
}

/** This checkout's cluster, if one is running. */
export async function findCluster(): Promise<Cluster | undefined> {
  if (!existsSync(HANDLE_FILE)) return undefined;
  const handle: Handle = JSON.parse(await readFile(HANDLE_FILE, 'utf8'));
  const backend = BACKENDS[handle.backend];
  return (await backend.isRunning(handle)) ? new Cluster(backend, handle) : undefined;
}

export async function runningCluster(): Promise<Cluster> {
  const cluster = await findCluster();
  if (!cluster) throw new Error('No test cluster is running. Start one with `npm run cluster -- up`.');
  return cluster;
}

/** Starts a cluster with GPUs and Prometheus, but without Tunelet. */
export async function startCluster(): Promise<Cluster> {
  const backend = await pickBackend();
  await backend.install();
  await rm(STATE, { recursive: true, force: true });
  await mkdir(VOLUMES, { recursive: true });
  say('Starting a one-node Kubernetes cluster');
  const handle = await backend.start();
  await writeFile(HANDLE_FILE, JSON.stringify(handle));
  const cluster = new Cluster(backend, handle);
  try {
    await cluster.ready();
    await Promise.all([cluster.advertiseGpus(GPUS), installPrometheus(cluster)]);
  } catch (cause) {
    const events = await cluster.kubectl(['events', '--all-namespaces', '--types=Warning']).catch(() => '');
    if (await backend.isRunning(handle)) await backend.stop(handle);
    throw new Error(`The cluster did not come up. Its files are in ${STATE}.\n${events}`, { cause });
  }
  return cluster;
}

/** Leaves the logs in the cluster's folder, until the next start. */
export async function stopCluster(cluster: Cluster): Promise<void> {
  // Pods write as other users, whose files only the node's root can remove. One that still writes may fail this.
  await cluster.onNode(['rm', '-rf', VOLUMES]).catch(() => {});
  await cluster.backend.stop(cluster.handle);
  await rm(HANDLE_FILE);
  await rm(join(STATE, 'containerd'), { recursive: true, force: true });
}

/** The running cluster, or else a new one. `release` stops only a new one. */
export async function acquireCluster(): Promise<{ cluster: Cluster; release: () => Promise<void> }> {
  const running = await findCluster();
  if (running) return { cluster: running, release: async () => {} };
  const cluster = await startCluster();
  return { cluster, release: () => stopCluster(cluster) };
}
