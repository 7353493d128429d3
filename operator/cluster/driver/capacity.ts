import type { V1Node } from '@kubernetes/client-node';
import { because, type Cause } from '../../../reasons/table.ts';
import { amountOf, type Quantity, type Resources } from '../../api/quantity.ts';
import { podsOf, type Spec } from '../../api/spec.ts';
import { hasCode } from '../kube/api-error.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';
import type { AsJson, PodSpec } from '../kube/pod.ts';
import { sidecarResources } from '../pods/sidecar-resources.ts';
import { requestsOf, SIDECAR, templateOf } from '../pods/template.ts';

export interface NodeSize {
  allocatable: Record<string, Quantity>;
  labels?: Record<string, string>;
  providerID?: string;
}

const FRESH_MS = 4000;
/** Every node autoscaler needs a cloud's `providerID` on its nodes. These distributions set one without a cloud. */
const CLOUD_PROVIDER_ID = /^(?!(kind|k3s|rke2):)./;

/** The sizes of the cluster's nodes, read once for all experiments that ask within a few seconds. */
export class NodeSizes {
  readonly #api: KubeClient;
  #sizes?: Promise<NodeSize[]>;
  #readAt = 0;

  constructor(api: KubeClient) {
    this.#api = api;
  }

  /** Empty when the operator may not read nodes. */
  read(): Promise<NodeSize[]> {
    if (!this.#sizes || performance.now() - this.#readAt > FRESH_MS) {
      this.#readAt = performance.now();
      this.#sizes = this.#list().catch((error) => (hasCode(error, 403) ? [] : Promise.reject(error)));
    }
    return this.#sizes;
  }

  async #list(): Promise<NodeSize[]> {
    const sizes: NodeSize[] = [];
    const options = { query: { limit: 100 } };
    for await (const page of this.#api.pages<AsJson<V1Node>>(pathOf('nodes'), options)) {
      for (const { metadata, spec, status } of page.items)
        sizes.push({ allocatable: status?.allocatable ?? {}, labels: metadata?.labels, providerID: spec?.providerID });
    }
    return sizes;
  }
}

/** Amounts such as 0.1 CPU are not exact, so three of them have to fit 0.3. */
export const timesIn = (room: number, amount: number): number => Math.floor(room / amount + 1e-12);

export function formatAmount(resource: string, amount: number): string {
  const bytes = resource === 'memory' || resource === 'ephemeral-storage' || resource.startsWith('hugepages');
  return bytes ? `${Number((amount / 2 ** 30).toFixed(2))}Gi` : `${Number(amount.toFixed(3))}`;
}

/**
 * Whether the nodes that exist say nothing about where the pod will run. A resource or a label that none of them has
 * may belong to a pool that is at zero, and a resource also to a device class, which nodes do not list.
 */
function mayRunElsewhere({ nodeSelector, affinity }: PodSpec, resources: string[], nodes: NodeSize[]): boolean {
  const isSelected = ({ labels }: NodeSize): boolean =>
    Object.entries(nodeSelector ?? {}).every(([name, value]) => labels?.[name] === value);
  const selected = nodes.filter(isSelected);
  return (
    nodes.some(({ providerID = '' }) => CLOUD_PROVIDER_ID.test(providerID)) ||
    Boolean(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution) ||
    resources.some((name) => !selected.some(({ allocatable }) => amountOf(allocatable[name]) > 0))
  );
}

/** Whether one trial's pods ask for more than the nodes can ever have. An autoscaler acts only on a pod that exists. */
export function capacityCause(spec: Spec, nodes: NodeSize[], chartSidecar: Resources = {}): Cause | undefined {
  const template = templateOf(spec);
  const sidecar = { name: SIDECAR, resources: sidecarResources(spec, chartSidecar) };
  const pod = { ...template, containers: [sidecar, ...template.containers] };
  const requests = [...requestsOf(pod)].filter(([, amount]) => amount > 0);
  const podsOn = ({ allocatable }: NodeSize): number =>
    Math.min(...requests.map(([name, amount]) => timesIn(amountOf(allocatable[name]), amount)));
  const room = nodes.reduce((sum, node) => sum + podsOn(node), 0);
  const resources = requests.map(([name]) => name);
  if (nodes.length === 0 || room >= podsOf(spec) || mayRunElsewhere(template, resources, nodes)) return undefined;
  const together = requests.map(([name, amount]) => `${formatAmount(name, amount)} of ${name}`).join(' and ');
  if (room > 0) {
    return because(
      'InsufficientCapacity',
      `spec.workers.podsPerTrial asks for ${podsOf(spec)} pods. With its sidecar each asks for ${together}, and all nodes together fit ${room}. Ask for less, or set spec.workers.autoscaler if more nodes come on demand`,
    );
  }
  const shortages = requests.flatMap(([name, amount]) => {
    const most = nodes.reduce((largest, node) => Math.max(largest, amountOf(node.allocatable[name])), 0);
    return most < amount
      ? [`${formatAmount(name, amount)} of ${name}, and the largest node has ${formatAmount(name, most)}`]
      : [];
  });
  const description =
    shortages.length > 0 ? shortages.join('; and for ') : `${together}, and no single node has all of that`;
  return because(
    'InsufficientCapacity',
    `With its sidecar, spec.template asks for ${description}. Ask for less, or set spec.workers.autoscaler if larger nodes come on demand`,
  );
}
