import type { V1Node } from '@kubernetes/client-node';
import { because, type Cause } from '../../../reasons/table.ts';
import type { Spec } from '../../api/spec.ts';
import { hasCode } from '../kube/api-error.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';
import type { AsJson } from '../kube/pod.ts';
import { amountOf, type Quantity } from '../kube/quantity.ts';
import { requestsOf, templateOf } from '../pods/template.ts';

export type Allocatable = Record<string, Quantity>;

const FRESH_MS = 4000;

/** The sizes of the cluster's nodes, read once for all experiments that ask within a few seconds. */
export class NodeSizes {
  readonly #api: KubeClient;
  #sizes?: Promise<Allocatable[]>;
  #readAt = 0;

  constructor(api: KubeClient) {
    this.#api = api;
  }

  /** Empty when the operator may not read nodes. */
  read(): Promise<Allocatable[]> {
    if (!this.#sizes || performance.now() - this.#readAt > FRESH_MS) {
      this.#readAt = performance.now();
      this.#sizes = this.#list().catch((error) => (hasCode(error, 403) ? [] : Promise.reject(error)));
    }
    return this.#sizes;
  }

  async #list(): Promise<Allocatable[]> {
    const distinct = new Map<string, Allocatable>();
    const options = { query: { limit: 100 } };
    for await (const page of this.#api.pages<AsJson<V1Node>>(pathOf('nodes'), options)) {
      for (const { status } of page.items) distinct.set(JSON.stringify(status?.allocatable), status?.allocatable ?? {});
    }
    return [...distinct.values()];
  }
}

function formatAmount(resource: string, amount: number): string {
  const bytes = resource === 'memory' || resource === 'ephemeral-storage' || resource.startsWith('hugepages');
  return bytes ? `${Number((amount / 2 ** 30).toFixed(2))}Gi` : `${Number(amount.toFixed(3))}`;
}

/** Whether one pod asks for more than any node has, even when empty. The Kubernetes scheduler decides whether it fits now. */
export function capacityCause(spec: Spec, nodes: Allocatable[]): Cause | undefined {
  const requests = [...requestsOf(templateOf(spec))].filter(([, amount]) => amount > 0);
  const fits = (node: Allocatable): boolean => requests.every(([name, amount]) => amountOf(node[name]) >= amount);
  if (nodes.length === 0 || nodes.some(fits)) return undefined;
  const shortages = requests.flatMap(([name, amount]) => {
    const most = nodes.reduce((largest, node) => Math.max(largest, amountOf(node[name])), 0);
    return most < amount
      ? [`${formatAmount(name, amount)} of ${name}, and the largest node has ${formatAmount(name, most)}`]
      : [];
  });
  const together = requests.map(([name, amount]) => `${formatAmount(name, amount)} of ${name}`).join(' and ');
  const description =
    shortages.length > 0 ? shortages.join('; and for ') : `${together}, and no single node has all of that`;
  return because(
    'InsufficientCapacity',
    `spec.template asks for ${description}. Ask for less, or set spec.workers.autoscaler if larger nodes come on demand`,
  );
}
