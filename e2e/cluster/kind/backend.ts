// kind's node image in a container that testcontainers starts, set up as the kind command would.
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { StartedTestContainer } from 'testcontainers';
import { parse, stringify } from 'yaml';
import { attempt, run } from '../../../scripts/process.ts';
import { type Backend, type Handle, KUBECONFIG, STATE } from '../backend.ts';
import { clientPrograms } from '../clients.ts';
import { until } from '../until.ts';
import { API_PORT, KUBERNETES_VERSION, kubeadmConfig, POD_RANGE } from './kubeadm.ts';

const NODE_IMAGE = `kindest/node:${KUBERNETES_VERSION}`;
const ADMIN_CONFIG = '/etc/kubernetes/admin.conf';
const API_MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const SOCKETS = ['/var/run/docker.sock', join(homedir(), '.docker/run/docker.sock')];

const succeeds = async (argv: string[]): Promise<boolean> => (await attempt(argv)).code === 0;

function onNode({ id }: Handle, argv: string[]): string[] {
  return ['docker', 'exec', '--interactive', `--env=KUBECONFIG=${ADMIN_CONFIG}`, id, ...argv];
}

async function whyUnavailable(): Promise<string | undefined> {
  if (!process.env.DOCKER_HOST && !SOCKETS.some((socket) => existsSync(socket))) return 'there is no Docker engine';
  if (!(await succeeds(['docker', 'info']))) return 'the Docker engine does not answer';
  if (await succeeds(['docker', 'image', 'inspect', NODE_IMAGE])) return undefined;
  return (await succeeds(['docker', 'pull', NODE_IMAGE])) ? undefined : `${NODE_IMAGE} cannot be pulled`;
}

async function startContainer(): Promise<StartedTestContainer> {
  // Its reaper would remove the node when this process ends, and a cluster from `up` has to outlive it.
  process.env.TESTCONTAINERS_RYUK_DISABLED ??= 'true';
  const { GenericContainer, Wait } = await import('testcontainers');
  class KindNode extends GenericContainer {
    constructor() {
      super(NODE_IMAGE);
      // containerd cannot mount overlays on the container's own overlay, so /var is a volume.
      this.createOpts.Volumes = { '/var': {} };
      // systemd logs its progress only to a terminal.
      this.createOpts.Tty = true;
      Object.assign(this.hostConfig, { CgroupnsMode: 'private', Init: false });
    }
  }
  return new KindNode()
    .withHostname('node0')
    .withPrivilegedMode()
    .withSecurityOpt('seccomp=unconfined', 'apparmor=unconfined')
    .withTmpFs({ '/run': 'rw', '/tmp': 'rw' })
    .withBindMounts([
      { source: '/lib/modules', target: '/lib/modules', mode: 'ro' },
      { source: STATE, target: STATE, mode: 'rw' },
    ])
    .withExposedPorts(API_PORT)
    .withAutoCleanup(false)
    .withWaitStrategy(Wait.forAll([]))
    .start();
}

async function stop({ id }: Handle): Promise<void> {
  await run(['docker', 'rm', '--force', '--volumes', id]);
}

async function initialize(container: StartedTestContainer, handle: Handle): Promise<void> {
  // A command that enters the container before systemd has arranged the cgroups makes that fail, so this reads the log.
  await until('the node to boot', async () =>
    /Reached target .*Multi-User System/.test(await run(['docker', 'logs', handle.id])),
  );
  const exec = (argv: string[], input?: string): Promise<string> => run(onNode(handle, argv), { input });
  const nodeIp = container.getIpAddress(container.getNetworkNames()[0] ?? 'bridge');
  const documents = kubeadmConfig(nodeIp, container.getHost()).map((document) => stringify(document));
  await exec(['tee', '/kind/kubeadm.conf'], documents.join('---\n'));
  await exec(['kubeadm', 'init', '--config=/kind/kubeadm.conf', '--skip-phases=preflight', '--skip-token-print']);

  const network = await exec(['cat', '/kind/manifests/default-cni.yaml']);
  await exec(['kubectl', 'apply', '--filename=-'], network.replace(/{{\s*\.PodSubnet\s*}}/g, POD_RANGE));

  const config = parse(await exec(['cat', ADMIN_CONFIG]));
  config.clusters[0].cluster.server = `https://${container.getHost()}:${container.getMappedPort(API_PORT)}`;
  await writeFile(KUBECONFIG, stringify(config), { mode: 0o600 });
}

export const kind: Backend = {
  whyUnavailable,
  onNode,
  stop,

  async install() {
    await clientPrograms();
  },

  async start() {
    const programs = await clientPrograms();
    const container = await startContainer();
    const handle: Handle = { backend: 'kind', id: container.getId(), programs };
    try {
      await initialize(container, handle);
    } catch (error) {
      await stop(handle);
      throw error;
    }
    return handle;
  },

  isRunning: (handle) => succeeds(onNode(handle, ['true'])),

  /** kubelet runs the API server for as long as its manifest is in that folder. */
  async setApiServer(handle, running) {
    const aside = '/kind/kube-apiserver.yaml';
    await run(onNode(handle, running ? ['mv', aside, API_MANIFEST] : ['mv', API_MANIFEST, aside]));
  },

  builder: {
    async build(args) {
      await run(['docker', 'build', ...args]);
    },
    async save(id, name, archive) {
      await run(['docker', 'tag', id, name]);
      await run(['docker', 'save', '--output', archive, name]);
    },
  },
};
