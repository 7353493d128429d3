import type { Notice } from '../../protocol/notices.ts';
import type { PeerAddress } from '../../protocol/orders.ts';
import type { Group } from '../../runner/contract.ts';
import type { SidecarConfig } from '../config.ts';
import { PeerLink } from './peer-link.ts';

/** PyTorch's own default. Each pod has an address to itself. */
const MASTER_PORT = 29_500;

/** Another pod has got SIGTERM, or can no longer be reached. */
export interface PeerEnd {
  why: 'terminated' | 'lost';
  problem: string;
}

/** In the sidecar of rank 0: the other pods of its group. */
export class Peers {
  readonly #connected = Promise.withResolvers<void>();
  readonly #ended = Promise.withResolvers<PeerEnd>();
  readonly connected = this.#connected.promise;
  readonly ended = this.#ended.promise;
  readonly #config: SidecarConfig;
  #addresses: string[] = [];
  #links: PeerLink[] = [];
  #send: ((notice: Notice) => void) | undefined;

  constructor(config: SidecarConfig) {
    this.#config = config;
  }

  get group(): Group {
    const peers = this.#links.map((link) => link.start.bind(link));
    return { addresses: this.#addresses, port: MASTER_PORT, peers };
  }

  /** Where warnings go. */
  connect(send: ((notice: Notice) => void) | undefined): void {
    this.#send = send;
  }

  /** The operator repeats this on each of its connections. */
  open(pods: PeerAddress[]): void {
    if (this.#links.length > 0) return;
    this.#addresses = pods.map(({ address }) => address);
    this.#links = pods.slice(1).map((pod) => this.#link(pod));
    void Promise.all(this.#links.map(({ connected }) => connected)).then(() => this.#connected.resolve());
  }

  close(): void {
    for (const link of this.#links) link.close();
  }

  #link(pod: PeerAddress): PeerLink {
    return new PeerLink(pod, this.#config, {
      onDraining: () => this.#ended.resolve({ why: 'terminated', problem: `pod ${pod.name} is terminating` }),
      onLost: (problem) => this.#ended.resolve({ why: 'lost', problem: `pod ${pod.name} is lost: ${problem}` }),
      onUnreachable: (problem) => {
        const message = `pod ${this.#config.podName} cannot reach pod ${pod.name} on port ${pod.port} (${problem}); a NetworkPolicy may be blocking the connection`;
        this.#send?.({ type: 'warning', reason: 'PeerUnreachable', message });
      },
    });
  }
}
