import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { canInstallDebianPackages } from '../../scripts/packages.ts';
import { attempt, onPath, say } from '../../scripts/process.ts';
import { clientPrograms } from './clients.ts';
import { Cluster } from './cluster.ts';
import { dockerSucceeds } from './docker/docker.ts';
import { type Engines, enginesAnswer, machineEngines, startEngines, stopEngines } from './docker/engines.ts';
import { BASE_IMAGES, makeBaseImages, makeDebian } from './docker/stand-ins.ts';
import { installKubernetes, makeNodeImage, type NodeImage, pullNodeImage } from './nodes/image.ts';
import { startNodes } from './nodes/join.ts';
import { installPrometheus } from './prometheus.ts';
import { type Handle, KUBECONFIG, pathOnNodes, STATE } from './state.ts';
import { VOLUMES } from './workspace.ts';

const HANDLE_FILE = join(STATE, 'handle.json');
/** The scenarios' cluster: the control plane, and two nodes with GPUs. */
export const NODES = 3;
/** In all. The nodes that have them get equal shares. */
export const GPUS = 4;

/** No test cluster can run on this machine. The message says why. */
export class NoCluster extends Error {}

const saveHandle = (handle: Handle): Promise<void> => writeFile(HANDLE_FILE, JSON.stringify(handle));

async function storedCluster(): Promise<Cluster | undefined> {
  return existsSync(HANDLE_FILE) ? new Cluster(JSON.parse(await readFile(HANDLE_FILE, 'utf8'))) : undefined;
}

/** This checkout's cluster, if one is running. */
export async function findCluster(): Promise<Cluster | undefined> {
  const cluster = await storedCluster();
  if (!cluster || !existsSync(KUBECONFIG)) return undefined;
  return (await attempt(cluster.controlPlane.command(['true']))).code === 0 ? cluster : undefined;
}

export async function runningCluster(): Promise<Cluster> {
  const cluster = await findCluster();
  if (!cluster) throw new Error('No test cluster is running. Start one with `npm run cluster -- up`.');
  return cluster;
}

async function findOrStartEngines(): Promise<Engines> {
  const found = await machineEngines();
  if (found) return found;
  if (!canInstallDebianPackages())
    throw new NoCluster('no Docker engine answers, and starting one needs root on Debian');
  const { code, stderr } = await attempt(['unshare', '--net', '--mount', 'true']);
  if (code !== 0) throw new NoCluster(`no Docker engine answers, and new namespaces are refused (${stderr.trim()})`);
  return startEngines(STATE);
}

/** Where kind's image cannot be pulled, no base image can, and all are replaced by stand-ins. */
async function prepareImages(handle: Handle): Promise<NodeImage> {
  const { builder } = handle.engines;
  const pulled = await pullNodeImage(builder);
  if (pulled) return pulled;
  if (process.arch !== 'x64' || !canInstallDebianPackages() || !onPath('micromamba'))
    throw new NoCluster(
      "kind's node image cannot be pulled, and a stand-in needs micromamba and root on x86-64 Debian",
    );
  handle.baseImages = BASE_IMAGES;
  await saveHandle(handle);
  await Promise.all([makeDebian(builder), installKubernetes()]);
  const [image] = await Promise.all([makeNodeImage(builder), makeBaseImages(builder)]);
  return image;
}

/** Starts a cluster with GPUs, DNS and Prometheus, but without Tunelet. */
async function startCluster(nodeCount: number): Promise<Cluster> {
  await stopCluster();
  await rm(STATE, { recursive: true, force: true });
  await mkdir(VOLUMES, { recursive: true });
  const name = `tunelet-${randomBytes(3).toString('hex')}`;
  const handle: Handle = { name, nodeCount, engines: await findOrStartEngines(), baseImages: {} };
  await saveHandle(handle);
  try {
    await enginesAnswer(handle.engines);
    const image = await prepareImages(handle);
    handle.programs = await clientPrograms();
    await saveHandle(handle);
    say(`Starting Kubernetes on ${nodeCount} of ${image.name}`);
    const cluster = new Cluster(handle);
    await startNodes(cluster, image);
    const share = Math.ceil(GPUS / cluster.gpuNodes.length);
    await Promise.all([...cluster.gpuNodes.map((node) => node.advertiseGpus(share)), installPrometheus(cluster)]);
    return cluster;
  } catch (cause) {
    const events = await new Cluster(handle).kubectl(['events', '--all-namespaces', '--types=Warning']).catch(() => '');
    await stopCluster();
    if (cause instanceof NoCluster) throw cause;
    throw new Error(`The cluster did not come up. Its logs are in ${STATE}.\n${events}`, { cause });
  }
}

/** Stops this checkout's cluster, or what is left of one, and says whether there was any. The engines' logs stay. */
export async function stopCluster(): Promise<boolean> {
  const cluster = await storedCluster();
  if (!cluster) return false;
  const { name, engines } = cluster.handle;
  const [controlPlane, ...others] = cluster.nodes.map((node) => ['rm', '--force', '--volumes', node.container]);
  await Promise.all(others.map((remove) => dockerSucceeds(engines.nodes, remove)));
  // Pods write as other users, whose files only a node's root can remove.
  const volumes = pathOnNodes(VOLUMES);
  await attempt(cluster.controlPlane.command(['sh', '-c', `umount --lazy ${volumes}/*; rm -rf ${volumes}`]));
  await dockerSucceeds(engines.nodes, controlPlane as string[]);
  await dockerSucceeds(engines.nodes, ['network', 'rm', name]);
  await stopEngines(engines);
  await rm(KUBECONFIG, { force: true });
  await rm(HANDLE_FILE);
  return true;
}

/** The running cluster, or else a new one. `release` stops only a new one. */
export async function acquireCluster(nodes = NODES): Promise<{ cluster: Cluster; release: () => Promise<unknown> }> {
  const running = await findCluster();
  if (!running) return { cluster: await startCluster(nodes), release: stopCluster };
  if (running.nodes.length === nodes) return { cluster: running, release: async () => {} };
  const problem = `This needs ${nodes} nodes, and the running cluster has ${running.nodes.length}`;
  throw new Error(`${problem}. Stop it with \`npm run cluster -- down\`.`);
}
