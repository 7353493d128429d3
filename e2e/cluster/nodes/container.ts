// Starts a node's container with testcontainers, set up as the kind command would.
import { existsSync, readFileSync } from 'node:fs';
import { GenericContainer, Wait } from 'testcontainers';
import { type Handle, pathOnNodes, STATE } from '../state.ts';
import { API_PORT } from './addresses.ts';
import type { Node } from './node.ts';

const CAP_SYS_RESOURCE = 1n << 24n;

/** A sandbox that lacks this capability cannot start a privileged container. */
function canBePrivileged(): boolean {
  if (process.platform !== 'linux') return true;
  const bound = /^CapBnd:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1];
  return (BigInt(`0x${bound}`) & CAP_SYS_RESOURCE) !== 0n;
}

class NodeContainer extends GenericContainer {
  constructor(image: string, node: Node, network: string) {
    super(image);
    this.withName(node.container).withHostname(node.name).withNetworkMode(network);
    this.withTmpFs({ '/run': 'rw', '/tmp': 'rw' }).withSecurityOpt('seccomp=unconfined', 'apparmor=unconfined');
    // A cluster from `up` has to outlive this process, and the node says itself when it has booted.
    this.withAutoCleanup(false).withWaitStrategy(Wait.forAll([]));
    Object.assign(this.createOpts, {
      // containerd cannot mount overlays on the container's own overlay.
      Volumes: { '/var': {} },
      // systemd logs its progress only to a terminal.
      Tty: true,
      // A node that is started again keeps its address.
      NetworkingConfig: { EndpointsConfig: { [network]: { IPAMConfig: { IPv4Address: node.address } } } },
    });
    const modules = existsSync('/lib/modules') ? ['/lib/modules:/lib/modules:ro'] : [];
    // What one node mounts in the cluster's folder, the others see.
    const Binds = [`${STATE}:${pathOnNodes(STATE)}:rshared`, ...modules];
    // Beside other tests, a whole node would otherwise get the processor time of one process.
    Object.assign(this.hostConfig, { Binds, CgroupnsMode: 'private', Init: false, CpuShares: 2048 });
    if (canBePrivileged()) this.withPrivilegedMode();
    else this.#almostPrivileged();
    if (node.index === 0) this.#publishApiServer();
  }

  #almostPrivileged(): void {
    this.withAddedCapabilities('ALL').withDroppedCapabilities('SYS_RESOURCE');
    const Devices = ['/dev/kmsg', '/dev/fuse']
      .filter((path) => existsSync(path))
      .map((path) => ({ PathOnHost: path, PathInContainer: path, CgroupPermissions: 'rwm' }));
    Object.assign(this.hostConfig, { MaskedPaths: [], ReadonlyPaths: [], DeviceCgroupRules: ['a *:* rwm'], Devices });
  }

  /** On loopback only. `withExposedPorts` would publish it on every interface. */
  #publishApiServer(): void {
    this.createOpts.ExposedPorts = { [`${API_PORT}/tcp`]: {} };
    this.hostConfig.PortBindings = { [`${API_PORT}/tcp`]: [{ HostIp: '127.0.0.1', HostPort: '0' }] };
  }
}

export async function startContainers({ name, engines }: Handle, nodes: Node[], image: string): Promise<void> {
  Object.assign(process.env, { DOCKER_HOST: engines.nodes.host, TESTCONTAINERS_HOST_OVERRIDE: '127.0.0.1' });
  for (const node of nodes) await new NodeContainer(image, node, name).start();
}
