import { delimiter } from 'node:path';
import { stringify } from 'yaml';
import { ROOT } from '../../scripts/paths.ts';
import { type RunOptions, run } from '../../scripts/process.ts';
import { ApiClient } from './api-client.ts';
import { Node } from './nodes/node.ts';
import { type Handle, KUBECONFIG } from './state.ts';
import { until } from './until.ts';

/** kubelet runs the API server for as long as its manifest is in the first place. */
const API_MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const API_MANIFEST_ASIDE = '/etc/kubernetes/kube-apiserver.yaml';

/** A running test cluster. */
export class Cluster {
  readonly handle: Handle;
  readonly kubeconfig = KUBECONFIG;
  /** What a child process needs to use the cluster. */
  readonly env: Record<string, string>;
  readonly nodes: Node[];
  /** It also runs DNS, Prometheus and by default the operator, so no scenario takes it away. */
  readonly controlPlane: Node;
  /** The other nodes, or else the only one. */
  readonly gpuNodes: Node[];
  #client?: ApiClient;

  constructor(handle: Handle) {
    this.handle = handle;
    this.env = { KUBECONFIG, PATH: [handle.programs, process.env.PATH].filter(Boolean).join(delimiter) };
    this.nodes = Array.from({ length: handle.nodeCount }, (_, index) => new Node(this, index));
    this.controlPlane = this.node('node0');
    this.gpuNodes = this.nodes.length > 1 ? this.nodes.slice(1) : this.nodes;
  }

  get client(): ApiClient {
    this.#client ??= new ApiClient(KUBECONFIG);
    return this.#client;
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

  node(name: string): Node {
    const node = this.nodes.find((it) => it.name === name);
    if (!node) throw new Error(`The cluster has no node named ${name}`);
    return node;
  }

  /** Runs a command on the control plane's node, as root. */
  onNode(argv: string[], options: RunOptions = {}): Promise<string> {
    return this.controlPlane.run(argv, options);
  }

  /** Stops the API server for as long as `during` takes. */
  async withoutApiServer<T>(during: () => Promise<T>): Promise<T> {
    const answers = (): Promise<boolean> => this.client.read('/readyz').then(Boolean, () => false);
    await this.onNode(['mv', API_MANIFEST, API_MANIFEST_ASIDE]);
    try {
      await until('the API server to stop', async () => !(await answers()));
      return await during();
    } finally {
      await this.onNode(['mv', API_MANIFEST_ASIDE, API_MANIFEST]);
      await until('the API server to come back', answers);
    }
  }

  restartApiServer(): Promise<void> {
    return this.withoutApiServer(async () => {});
  }
}
