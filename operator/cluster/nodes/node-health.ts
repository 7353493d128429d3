import type { V1Lease, V1Node } from '@kubernetes/client-node';
import { hasCode } from '../kube/api-error.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';
import type { AsJson } from '../kube/pod.ts';

type Node = AsJson<V1Node>;
type Lease = AsJson<V1Lease>;

const LEASE_NAMESPACE = 'kube-node-lease';
const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';
const TAINTS_OF_A_LOST_NODE = ['node.kubernetes.io/unreachable', 'node.kubernetes.io/not-ready', OUT_OF_SERVICE];

/** A kubelet renews its Lease four times in the Lease's duration, so by then it has missed two renewals. */
const MISSED_SHARE = 2.5 / 4;
const DEFAULT_LEASE_SECONDS = 40;
const READ_TICKS = { inDoubt: 5, alive: 15, forbidden: 600 };
/** How long a node is still read after the last question about it. */
const KEPT_TICKS = { lost: 120, other: 3 };

export type NodeState =
  | { kind: 'unknown' | 'alive' }
  | { kind: 'deleted'; evidence: string }
  /** `taints`: the keys of those with which Kubernetes already keeps pods away from it. */
  | { kind: 'lost'; evidence: string; taints: string[] };

interface Entry {
  state: NodeState;
  unaskedTicks: number;
  ticksToRead: number;
  /** Clocks differ, so a Lease's age is how long this operator has read it unchanged. */
  lease?: { renewTime?: string; unchangedSeconds: number };
}

/** Whether nodes are alive. Only those that someone keeps asking about are read, so a healthy cluster costs nothing. */
export class NodeHealth {
  readonly #api: KubeClient;
  readonly #entries = new Map<string, Entry>();
  #forbiddenTicks = 0;

  constructor(api: KubeClient, signal: AbortSignal) {
    this.#api = api;
    const timer = setInterval(() => this.#tick(), 1000);
    signal.addEventListener('abort', () => clearInterval(timer));
  }

  /** The nodes that were lately found to be lost. */
  get lost(): string[] {
    return [...this.#entries].filter(([, { state }]) => state.kind === 'lost').map(([name]) => name);
  }

  /** Ask once a second, for as long as the answer matters. It stays `unknown` where the operator may not read nodes. */
  stateOf(name: string): NodeState {
    const entry = this.#entries.get(name) ?? { state: { kind: 'unknown' }, unaskedTicks: 0, ticksToRead: 0 };
    this.#entries.set(name, entry);
    entry.unaskedTicks = 0;
    return entry.state;
  }

  #tick(): void {
    this.#forbiddenTicks = Math.max(0, this.#forbiddenTicks - 1);
    for (const [name, entry] of this.#entries) {
      if (++entry.unaskedTicks > KEPT_TICKS[entry.state.kind === 'lost' ? 'lost' : 'other']) this.#entries.delete(name);
      else if (--entry.ticksToRead <= 0 && this.#forbiddenTicks === 0) void this.#read(name, entry);
    }
  }

  async #read(name: string, entry: Entry): Promise<void> {
    entry.ticksToRead = Infinity;
    try {
      const [nodes, lease] = await Promise.all([
        this.#api.list<Node>(pathOf('nodes'), { query: { fieldSelector: `metadata.name=${name}` } }),
        // The Node alone gives the same answer, only later.
        this.#api
          .find<Lease>(pathOf('leases', LEASE_NAMESPACE, name))
          .catch((error) => (hasCode(error, 403) ? undefined : Promise.reject(error))),
      ]);
      Object.assign(entry, judged(entry, nodes.items[0], lease));
    } catch (error) {
      if (hasCode(error, 403)) this.#forbiddenTicks = READ_TICKS.forbidden;
      // While the API server is away no kubelet can renew its Lease, so the count starts again.
      Object.assign(entry, { state: { kind: 'unknown' }, lease: undefined });
    }
    entry.ticksToRead = READ_TICKS[entry.state.kind === 'alive' ? 'alive' : 'inDoubt'];
  }
}

function judged(before: Entry, node: Node | undefined, lease: Lease | undefined): Pick<Entry, 'state' | 'lease'> {
  if (!node) return { state: { kind: 'deleted', evidence: 'its Node was deleted' }, lease: undefined };
  const { renewTime, leaseDurationSeconds = DEFAULT_LEASE_SECONDS } = lease?.spec ?? {};
  const isRenewed = before.lease !== undefined && before.lease.renewTime !== renewTime;
  const sinceLastRead = READ_TICKS[before.state.kind === 'alive' ? 'alive' : 'inDoubt'];
  const unchangedSeconds = before.lease && !isRenewed ? before.lease.unchangedSeconds + sinceLastRead : 0;
  const seen = lease && { renewTime, unchangedSeconds };

  const keys = node.spec?.taints?.map(({ key }) => key) ?? [];
  const ready = node.status?.conditions?.find(({ type }) => type === 'Ready')?.status;
  const lost = (evidence: string): Pick<Entry, 'state' | 'lease'> => ({
    state: { kind: 'lost', evidence, taints: keys.filter((key) => TAINTS_OF_A_LOST_NODE.includes(key)) },
    lease: seen,
  });
  if (keys.includes(OUT_OF_SERVICE)) return lost('it is tainted as out of service');
  if (ready === 'Unknown' && !isRenewed) return lost('Kubernetes has marked it as unreachable');
  if (unchangedSeconds >= MISSED_SHARE * leaseDurationSeconds)
    return lost(`its kubelet has not renewed its Lease for ${unchangedSeconds} s`);
  return { state: { kind: isRenewed || (!lease && ready === 'True') ? 'alive' : 'unknown' }, lease: seen };
}
