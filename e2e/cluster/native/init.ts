// Runs inside the new network, mount, PID and host-name namespaces, and keeps the cluster's programs running.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, openSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { connect, type Server, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from '../../../scripts/process.ts';
import { ADMISSION_PLUGINS } from '../backend.ts';
import { until } from '../until.ts';
import { API_PORT, API_SERVER_OFF, NODE_IP, NODE_KUBECONFIG, SERVICE_RANGE } from './config.ts';

const PRIVATE_FOLDERS = ['/run', '/var/log/pods', '/var/log/containers', '/var/lib/kubelet', '/var/lib/cni'];
/** kubelet would set these for the whole machine, so it is shown files that already say what it wants. */
const KERNEL_SETTINGS = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};

async function isolate(): Promise<void> {
  await writeFile('/proc/sys/kernel/hostname', 'node0');
  await run(['mount', '--make-rshared', '/']);
  for (const folder of PRIVATE_FOLDERS) {
    await mkdir(folder, { recursive: true });
    await run(['mount', '-t', 'tmpfs', 'tmpfs', folder]);
  }
  for (const [name, value] of Object.entries(KERNEL_SETTINGS)) {
    const standIn = `/run/${name.replaceAll('/', '.')}`;
    await writeFile(standIn, `${value}\n`);
    if (existsSync(`/proc/sys/${name}`)) await run(['mount', '--bind', standIn, `/proc/sys/${name}`]);
  }
  const network = [
    'link set lo up',
    'link add cni0 type bridge',
    `address add ${NODE_IP}/24 dev cni0`,
    'link set cni0 up',
    `route add ${SERVICE_RANGE} dev cni0`,
  ];
  await run(['ip', '-batch', '-'], { input: `${network.join('\n')}\n` });
}

/** Starts a program again whenever it ends. It is killed, and stays down, while the file `off` exists. */
async function keepRunning(program: string, flags: Record<string, string | number | boolean>, off?: string) {
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const log = openSync(`${program}.log`, 'a');
  for (; ; await sleep(500)) {
    if (off && existsSync(off)) continue;
    const child = spawn(program, args, { stdio: ['ignore', log, log] });
    const watcher = off ? setInterval(() => existsSync(off) && child.kill('SIGKILL'), 200) : undefined;
    await once(child, 'exit');
    clearInterval(watcher);
  }
}

/** The listener was opened outside the namespace, on loopback. It is the only way in, and there is no way out. */
function relay(outside: Socket): void {
  const inside = connect({ host: '127.0.0.1', port: API_PORT, noDelay: true });
  outside.setNoDelay(true);
  inside.on('error', () => outside.destroy()).pipe(outside);
  outside.on('error', () => inside.destroy()).pipe(inside);
}

const [, listener] = await once(process, 'message');
(listener as Server).on('connection', relay);
process.disconnect?.();

await isolate();
keepRunning('etcd', { 'data-dir': '/run/etcd' });
keepRunning('containerd', { config: 'containerd.toml' });
keepRunning(
  'kube-apiserver',
  {
    'etcd-servers': 'http://127.0.0.1:2379',
    'advertise-address': NODE_IP,
    'secure-port': API_PORT,
    'service-cluster-ip-range': SERVICE_RANGE,
    'tls-cert-file': 'tls.crt',
    'tls-private-key-file': 'tls.key',
    'token-auth-file': 'tokens.csv',
    'authorization-mode': 'RBAC',
    'enable-admission-plugins': ADMISSION_PLUGINS,
    'service-account-key-file': 'accounts.key',
    'service-account-signing-key-file': 'accounts.key',
    'service-account-issuer': 'https://kubernetes.default.svc',
    'kubelet-preferred-address-types': 'InternalIP',
  },
  API_SERVER_OFF,
);
await until('the API server', () => run(['kubectl', 'get', '--raw', '/readyz']));
await until('containerd', () => run(['ctr', '--namespace=k8s.io', 'images', 'import', 'sandbox.tar']));

const kubeconfig = NODE_KUBECONFIG;
const alone = { kubeconfig, 'leader-elect': false, 'secure-port': 0 };
keepRunning('kube-controller-manager', {
  ...alone,
  'service-account-private-key-file': 'accounts.key',
  'root-ca-file': 'tls.crt',
  'pvclaimbinder-sync-period': '1s',
});
keepRunning('kube-scheduler', alone);
keepRunning('kubelet', { kubeconfig, config: 'kubelet.json', 'node-ip': NODE_IP });
keepRunning('kube-proxy', {
  kubeconfig,
  'proxy-mode': 'iptables',
  'oom-score-adj': 0,
  'conntrack-max-per-core': 0,
  'conntrack-tcp-timeout-established': 0,
  'conntrack-tcp-timeout-close-wait': 0,
});
