// Finds this machine's Docker engine, or starts Debian's for as long as the cluster runs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { debianPackages } from '../../../scripts/packages.ts';
import { TOOLS } from '../../../scripts/paths.ts';
import { attempt, say } from '../../../scripts/process.ts';
import { StopWaiting, until } from '../until.ts';
import { dockerSucceeds, type Engine } from './docker.ts';

/**
 * The machine's own engine does both jobs. Otherwise there are two: builds need the package registries, and the nodes'
 * bridge and firewall rules must stay out of the machine's network.
 */
export interface Engines {
  builder: Engine;
  nodes: Engine;
}

/** In a mount namespace of its own an engine leaves nothing mounted, and does not find the machine's containerd. */
const ISOLATED = `mount --make-rshared / && mkdir -p /run/containerd && mount -t tmpfs tmpfs /run/containerd &&
  files=$(ulimit -Hn) && exec dockerd --default-ulimit=nofile=$files:$files "$@"`;
const NO_NETWORK_CHANGES = ['--bridge=none', '--iptables=false', '--ip-forward=false', '--ip-masq=false'];

export async function machineEngines(): Promise<Engines | undefined> {
  const { code, stdout } = await attempt(['docker', 'context', 'inspect', '--format={{.Endpoints.docker.Host}}']);
  const engine = { host: stdout.trim() };
  return code === 0 && (await dockerSucceeds(engine, ['info'])) ? { builder: engine, nodes: engine } : undefined;
}

async function spawnEngine(role: keyof Engines, logs: string): Promise<Engine> {
  // A socket's path has at most 107 characters, so it cannot be in the checkout.
  const folder = await mkdtemp(join(tmpdir(), 'tunelet-docker-'));
  await writeFile(join(folder, 'daemon.json'), '{}');
  const host = `unix://${folder}/docker.sock`;
  const flags = [
    `--host=${host}`,
    `--config-file=${folder}/daemon.json`,
    `--pidfile=${folder}/pid`,
    `--exec-root=${folder}/run`,
    `--data-root=${join(await realpath(TOOLS), 'docker', role)}`,
    // A sandbox allows only its own cgroup, and no lower OOM score.
    '--cgroup-parent=.',
    '--oom-score-adjust=0',
  ];
  const args =
    role === 'nodes'
      ? ['--net', 'sh', '-c', `ip link set lo up && ${ISOLATED}`, 'sh', ...flags]
      : ['sh', '-c', ISOLATED, 'sh', ...flags, ...NO_NETWORK_CHANGES];
  const log = openSync(join(logs, `docker-${role}.log`), 'a');
  const child = spawn('unshare', ['--mount', ...args], { stdio: ['ignore', log, log], detached: true });
  child.unref();
  return { host, pid: child.pid };
}

/** Process numbers are reused, so the command line has to match too. */
async function isAlive({ host, pid }: Engine): Promise<boolean> {
  return (await readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '')).includes(host);
}

/** They outlive this process. The images that they hold are kept in `.tools/docker`. */
export async function startEngines(logs: string): Promise<Engines> {
  await debianPackages(['docker.io', 'iproute2', 'iptables']);
  say("No Docker engine runs here, so Debian's is started");
  return { builder: await spawnEngine('builder', logs), nodes: await spawnEngine('nodes', logs) };
}

export async function enginesAnswer(engines: Engines): Promise<void> {
  for (const engine of Object.values(engines)) {
    await until('the Docker engine', async () => {
      if (await dockerSucceeds(engine, ['info'])) return true;
      if (!(await isAlive(engine))) throw new StopWaiting('The Docker engine ended at its start');
      return false;
    });
  }
}

/** Stops those that the tests started. */
export async function stopEngines(engines: Engines): Promise<void> {
  for (const engine of Object.values(engines)) {
    if (engine.pid === undefined) continue;
    if (await isAlive(engine)) process.kill(engine.pid, 'SIGTERM');
    await until('the Docker engine to end', async () => !(await isAlive(engine)));
    await rm(dirname(new URL(engine.host).pathname), { recursive: true, force: true });
  }
}

/** A port on this machine's loopback that leads to `port` on the engine's, for as long as the engine runs. */
export async function reachPort({ pid }: Engine, port: number): Promise<number> {
  if (pid === undefined) return port;
  const listener = createServer((early) => early.destroy()).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const relay = [process.execPath, join(import.meta.dirname, 'relay.ts'), String(port), String(pid)];
  const child = spawn('nsenter', [`--target=${pid}`, '--net', ...relay], {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    detached: true,
  });
  await new Promise((resolve) => child.send('listen', listener, resolve));
  const outside = (listener.address() as AddressInfo).port;
  listener.close();
  child.channel?.unref();
  child.unref();
  return outside;
}

/** Where this machine finds a path together with what the engine's containers have mounted on it. */
export const withMounts = ({ pid }: Engine, path: string): string =>
  pid === undefined ? path : join(`/proc/${pid}/root`, path);
