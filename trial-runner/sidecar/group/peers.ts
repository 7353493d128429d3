import { setTimeout as delay } from 'node:timers/promises';
import type { Notice } from '../../protocol/notices.ts';
import type { PeerAddress } from '../../protocol/orders.ts';
import type { Group } from '../../runner/contract.ts';
import type { GroupConfig, SidecarConfig } from '../config.ts';
import { readAddresses } from './address-file.ts';
import { PeerLink } from './peer-link.ts';

/** PyTorch's own default. Each pod has an address to itself. */
const MASTER_PORT = 29_500;
const POLL_MS = { first: 10, longest: 1000 };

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
  readonly #addresses: string[];
  #links: PeerLink[] = [];
  #send: ((notice: Notice) => void) | undefined;

  constructor(config: SidecarConfig, group: GroupConfig) {
    this.#config = config;
    this.#addresses = [group.address];
    void this.#watchVolume(group);
  }

  get group(): Group {
    const peers = this.#links.map((link) => link.start.bind(link));
    return { addresses: this.#addresses, port: MASTER_PORT, peers };
  }

  /** Where warnings go. */
  connect(send: ((notice: Notice) => void) | undefined): void {
    this.#send = send;
  }

  /** `pods` are those from rank 1 on. Only the first call counts. */
  open(pods: PeerAddress[]): void {
    if (this.#links.length > 0) return;
    this.#addresses.push(...pods.map(({ address }) => address));
    this.#links = pods.map((pod) => this.#link(pod));
    void Promise.all(this.#links.map(({ connected }) => connected)).then(() => this.#connected.resolve());
  }

  close(): void {
    for (const link of this.#links) link.close();
  }

  async #watchVolume(group: GroupConfig): Promise<void> {
    for (let wait = POLL_MS.first; this.#links.length === 0; wait = Math.min(POLL_MS.longest, 1.02 * wait)) {
      const pods = await readAddresses(this.#config, group);
      if (pods) this.open(pods);
      else await delay(wait);
    }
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
