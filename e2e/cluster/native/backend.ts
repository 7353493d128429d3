// Real Kubernetes programs in their own namespaces, for machines without Docker. Killing the first process stops them all.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { delimiter, join } from 'node:path';
import { canInstallDebianPackages, condaPrograms, debianPackages } from '../../../scripts/packages.ts';
import { attempt, onPath } from '../../../scripts/process.ts';
import { type Backend, type Handle, STATE } from '../backend.ts';
import { CLIENT_PACKAGES } from '../clients.ts';
import { until } from '../until.ts';
import { buildah, saveSandboxImage } from './buildah.ts';
import { API_SERVER_OFF, NODE_KUBECONFIG, SANDBOX_IMAGE, writeConfig } from './config.ts';

const CONDA_PACKAGES = ['kubernetes-server=1.34', 'kubernetes-node=1.34', 'etcd', ...CLIENT_PACKAGES];
const DEBIAN_PACKAGES = 'buildah containerd containernetworking-plugins iproute2 iptables mmdebstrap openssl runc';
const UNSHARE = ['--net', '--mount', '--pid', '--uts', '--fork', '--mount-proc', '--kill-child'];
const INIT = join(import.meta.dirname, 'init.ts');

const kubernetes = (): Promise<string> => condaPrograms('kubernetes', CONDA_PACKAGES);
const searchPath = (programs?: string): string => [programs, process.env.PATH].join(delimiter);

/** Namespaces do not separate cgroups, and a kubelet kills every pod there that is not its own. */
async function otherKubelet(): Promise<string | undefined> {
  for (const pid of (await readdir('/proc')).filter((name) => /^\d+$/.test(name))) {
    if ((await readFile(`/proc/${pid}/comm`, 'utf8').catch(() => '')) === 'kubelet\n') return pid;
  }
  return undefined;
}

async function whyUnavailable(): Promise<string | undefined> {
  if (process.platform !== 'linux' || process.arch !== 'x64') return 'its programs exist only for Linux on x86-64';
  if (!canInstallDebianPackages()) return 'it needs root on Debian';
  if (!onPath('micromamba')) return 'micromamba is not on PATH';
  const kubelet = await otherKubelet();
  if (kubelet) return `another kubelet (process ${kubelet}) runs here; if it is a test cluster's, take that one down`;
  const { code, stderr } = await attempt(['unshare', ...UNSHARE, 'true']);
  return code === 0 ? undefined : `new namespaces are refused (${stderr.trim()})`;
}

async function install(): Promise<void> {
  await Promise.all([kubernetes(), debianPackages(DEBIAN_PACKAGES.split(' '))]);
}

async function start(): Promise<Handle> {
  const programs = await kubernetes();
  await saveSandboxImage(SANDBOX_IMAGE, join(STATE, 'sandbox.tar'));
  const listener = createServer((early) => early.destroy()).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  await writeConfig((listener.address() as AddressInfo).port);

  const log = openSync(join(STATE, 'init.log'), 'a');
  // The first process has to reap orphans, which bash does and Node does not.
  const child = spawn('unshare', [...UNSHARE, 'bash', '-c', '"$@"; exit', 'init', process.execPath, INIT], {
    cwd: STATE,
    env: { PATH: searchPath(programs), KUBECONFIG: NODE_KUBECONFIG, HOME: STATE },
    stdio: ['ignore', log, log, 'ipc'],
    detached: true,
  });
  await new Promise((resolve) => child.send('listen', listener, resolve));
  listener.close();
  child.channel?.unref();
  child.unref();
  const children = `/proc/${child.pid}/task/${child.pid}/children`;
  const id = await until('the first process', async () => (await readFile(children, 'utf8')).trim(), 30_000);
  return { backend: 'native', id, programs };
}

/** Process numbers are reused, so the command line has to match too. */
async function isRunning({ id }: Handle): Promise<boolean> {
  return (await readFile(`/proc/${id}/cmdline`, 'utf8').catch(() => '')).includes(INIT);
}

export const native: Backend = {
  whyUnavailable,
  install,
  start,
  isRunning,
  builder: buildah,

  onNode({ id, programs }, argv) {
    const enter = ['nsenter', `--target=${id}`, '--net', '--mount', '--pid'];
    const env = [`--chdir=${process.cwd()}`, `KUBECONFIG=${NODE_KUBECONFIG}`, `PATH=${searchPath(programs)}`];
    return [...enter, 'env', ...env, ...argv];
  },

  setApiServer: (_, running) => (running ? rm(API_SERVER_OFF, { force: true }) : writeFile(API_SERVER_OFF, '')),

  async stop(handle) {
    const parent = /^PPid:\s*(\d+)/m.exec(await readFile(`/proc/${handle.id}/status`, 'utf8'))?.[1];
    process.kill(Number(handle.id), 'SIGKILL');
    // `unshare` outlives every process inside.
    await until('the cluster to end', async () => !(await isRunning({ ...handle, id: parent ?? handle.id })));
  },
};
