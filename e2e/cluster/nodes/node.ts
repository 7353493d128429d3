import type { V1Node } from '@kubernetes/client-node';
import { type RunOptions, run } from '../../../scripts/process.ts';
import { docker, dockerCommand, type Engine } from '../docker/docker.ts';
import type { Handle } from '../state.ts';
import { until } from '../until.ts';
import { nodeAddress, podRange, SERVICE_RANGE } from './addresses.ts';

export const ADMIN_CONFIG = '/etc/kubernetes/admin.conf';
const GPU = 'nvidia.com/gpu';
const PARTITION = ['INPUT -i eth0', 'FORWARD -i eth0', 'FORWARD -o eth0', 'OUTPUT -o eth0'];

/** What a node uses of its cluster. */
interface Cluster {
  handle: Handle;
  nodes: Node[];
  kubectl(args: string[]): Promise<string>;
  api<T>(path: string): Promise<T>;
}

/** One node of the test cluster, and the faults that it can have. */
export class Node {
  readonly index: number;
  readonly name: string;
  readonly container: string;
  readonly address: string;
  readonly #cluster: Cluster;
  readonly #engine: Engine;

  constructor(cluster: Cluster, index: number) {
    this.index = index;
    this.name = `node${index}`;
    this.container = `${cluster.handle.name}-${this.name}`;
    this.address = nodeAddress(index);
    this.#cluster = cluster;
    this.#engine = cluster.handle.engines.nodes;
  }

  /** The command line that runs `argv` on the node, as root. */
  command(argv: string[]): string[] {
    const exec = ['exec', '--interactive', `--env=KUBECONFIG=${ADMIN_CONFIG}`, this.container];
    return dockerCommand(this.#engine, [...exec, ...argv]);
  }

  run(argv: string[], options?: RunOptions): Promise<string> {
    return run(this.command(argv), options);
  }

  async write(path: string, text: string): Promise<void> {
    await this.run(['install', '-D', '--mode=644', '/dev/stdin', path], { input: text });
  }

  /** Runs containerd's own client. */
  ctr(...args: string[]): Promise<string> {
    return this.run(['ctr', '--namespace=k8s.io', ...args]);
  }

  /** Waits for the container's systemd, and then gives it routes to the other nodes' pods and to nothing else. */
  async boot(): Promise<void> {
    const since = await this.#inspect('.State.StartedAt');
    // A command that enters the container before systemd has arranged the cgroups makes that fail, so this reads the log.
    await until(`${this.name} to boot`, async () =>
      /Reached target .*Multi-User System/.test(await this.#docker('logs', `--since=${since}`)),
    );
    const others = this.#cluster.nodes.filter((node) => node !== this);
    const routes = [
      'delete default',
      `add ${SERVICE_RANGE} dev eth0`,
      ...others.map(({ index, address }) => `add ${podRange(index)} via ${address}`),
    ];
    await this.run(['ip', '-batch', '-'], { input: routes.map((route) => `route ${route}\n`).join('') });
  }

  /** Resolves once pods can start on it. */
  async ready(): Promise<void> {
    await until(`${this.name} to be ready`, async () => {
      const { spec, status } = await this.#object();
      return !spec?.taints?.length && status?.conditions?.some((it) => it.type === 'Ready' && it.status === 'True');
    });
  }

  /** The scheduler and kubelet count these GPUs as they would real ones. No device is behind them. */
  async advertiseGpus(count: number): Promise<void> {
    const amount = { [GPU]: String(count) };
    const patch = JSON.stringify({ status: { capacity: amount, allocatable: amount } });
    await this.#cluster.kubectl(['patch', 'node', this.name, '--subresource=status', '--type=merge', '--patch', patch]);
    // kubelet refuses a pod whose GPUs it has not heard of yet, and hears of them through its watch of the Node.
    await until(`${count} GPUs`, async () => (await this.#object()).status?.allocatable?.[GPU] === `${count}`);
  }

  /** As a power cut: nothing on it is warned. */
  async kill(): Promise<void> {
    await this.#docker('kill');
  }

  /** Boots a node that was killed. */
  async start(): Promise<void> {
    await this.#docker('start');
    await this.boot();
  }

  /** Stops all its processes where they are. Its connections stay open. */
  async freeze(): Promise<void> {
    await this.#docker('pause');
  }

  async wake(): Promise<void> {
    await this.#docker('unpause');
  }

  /** Drops every packet to and from it. Its pods keep running, and keep their volumes. */
  async cutOff(): Promise<void> {
    await this.run(['sh', '-ec', PARTITION.map((rule) => `iptables -I ${rule} -j DROP`).join('; ')]);
  }

  async reconnect(): Promise<void> {
    const remove = (rule: string): string => `while iptables -C ${rule} 2>/dev/null; do iptables -D ${rule}; done`;
    await this.run(['sh', '-ec', PARTITION.map((rule) => remove(`${rule} -j DROP`)).join('; ')]);
  }

  /** Undoes any fault and a cordon. */
  async restore(): Promise<void> {
    const state = await this.#inspect('.State.Status');
    if (state === 'paused') await this.wake();
    if (state === 'exited') await this.start();
    await this.reconnect();
    await this.#cluster.kubectl(['uncordon', this.name]);
    await this.ready();
  }

  #object(): Promise<V1Node> {
    return this.#cluster.api(`/api/v1/nodes/${this.name}`);
  }

  #docker(...args: string[]): Promise<string> {
    return docker(this.#engine, [...args, this.container]);
  }

  async #inspect(field: string): Promise<string> {
    return (await this.#docker('inspect', `--format={{${field}}}`)).trim();
  }
}
