import { delimiter } from 'node:path';
import type { V1Node } from '@kubernetes/client-node';
import { stringify } from 'yaml';
import { ROOT } from '../../scripts/paths.ts';
import { type RunOptions, run } from '../../scripts/process.ts';
import { ApiClient } from './api-client.ts';
import { type Backend, type Handle, KUBECONFIG } from './backend.ts';
import { until } from './until.ts';

const NODE = 'node0';
const GPU = 'nvidia.com/gpu';

/** A running test cluster, of either backend. */
export class Cluster {
  readonly backend: Backend;
  readonly handle: Handle;
  readonly kubeconfig = KUBECONFIG;
  /** What a child process needs to use the cluster. */
  readonly env: Record<string, string>;
  readonly client = new ApiClient(KUBECONFIG);

  constructor(backend: Backend, handle: Handle) {
    this.backend = backend;
    this.handle = handle;
    this.env = { KUBECONFIG, PATH: [handle.programs, process.env.PATH].filter(Boolean).join(delimiter) };
  }

  kubectl(args: string[], options: RunOptions = {}): Promise<string> {
    return run(['kubectl', ...args], { cwd: ROOT, ...options, env: this.env });
  }

  helm(args: string[], options: RunOptions = {}): Promise<string> {
    return run(['helm', ...args], { cwd: ROOT, ...options, env: this.env });
  }

  /** Applies YAML text, an object or several. */
  apply(objects: string | object | object[], ...flags: string[]): Promise<string> {
    const toYaml = (object: object): string => stringify(object, { version: '1.1', aliasDuplicateObjects: false });
    const input = typeof objects === 'string' ? objects : [objects].flat().map(toYaml).join('---\n');
    return this.kubectl(['apply', '--filename=-', ...flags], { input });
  }

  /** The JSON at a path of the API server. */
  async api<T>(path: string): Promise<T> {
    const body = await this.client.read(path);
    if (body === undefined) throw new Error(`GET ${path} gave 404`);
    return JSON.parse(body);
  }

  /** Runs a command on the node, as root. */
  onNode(argv: string[], options: RunOptions = {}): Promise<string> {
    return run(this.backend.onNode(this.handle, argv), options);
  }

  /** Runs containerd's own client on the node. */
  ctr(...args: string[]): Promise<string> {
    return this.onNode(['ctr', '--namespace=k8s.io', ...args]);
  }

  /** The scheduler and kubelet count these GPUs as they would real ones. No device is behind them. */
  async advertiseGpus(count: number): Promise<void> {
    const amount = { [GPU]: String(count) };
    const patch = JSON.stringify({ status: { capacity: amount } });
    await this.kubectl(['patch', 'node', NODE, '--subresource=status', '--type=merge', '--patch', patch]);
    await until(
      `${count} allocatable GPUs`,
      async () => (await this.#node()).status?.allocatable?.[GPU] === `${count}`,
    );
  }

  /** Resolves once pods can start. */
  async ready(): Promise<void> {
    await until('the node to be ready', async () => {
      const { spec, status } = await this.#node();
      return !spec?.taints?.length && status?.conditions?.some((it) => it.type === 'Ready' && it.status === 'True');
    });
  }

  /** Stops the API server for as long as `during` takes. */
  async withoutApiServer<T>(during: () => Promise<T>): Promise<T> {
    const answers = (): Promise<boolean> => this.client.read('/readyz').then(Boolean, () => false);
    await this.backend.setApiServer(this.handle, false);
    try {
      await until('the API server to stop', async () => !(await answers()));
      return await during();
    } finally {
      await this.backend.setApiServer(this.handle, true);
      await until('the API server to come back', answers);
    }
  }

  restartApiServer(): Promise<void> {
    return this.withoutApiServer(async () => {});
  }

  #node(): Promise<V1Node> {
    return this.api(`/api/v1/nodes/${NODE}`);
  }
}
