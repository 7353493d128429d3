import type { Notice } from '../../../trial-runner/protocol/notices.ts';
import type { Order } from '../../../trial-runner/protocol/orders.ts';
import { podToken, SIDECAR_PORT } from '../../../trial-runner/protocol/pod.ts';
import type { Cause } from '../../engine/contract.ts';
import type { Pod } from '../kube/pod.ts';
import { explain, hasStarted } from '../pods/ending.ts';
import { because } from '../reasons.ts';
import { SidecarStream } from './sidecar-stream.ts';
import type { Site } from './site.ts';

const STALLED_TICKS = 8;
const LOST_TICKS = 90;
/** One that has never answered may be training well behind a NetworkPolicy, and its successor would be no better. */
const NEVER_REACHED_TICKS = 600;

export function tokenOf({ key, owner }: Site, pod: string): string {
  return podToken(key, owner.namespace, pod, owner.uid);
}

/** The operator's dealings with one pod's sidecar. */
export class Contact {
  /** The sidecar has said that its pod is on the way out. */
  draining = false;
  readonly #site: Site;
  readonly #worker: string;
  #pod?: Pod;
  #stream?: SidecarStream;
  #reached = false;
  #absentTicks = 0;

  constructor(site: Site, worker: string) {
    this.#site = site;
    this.#worker = worker;
  }

  get cause(): Cause | undefined {
    if (this.#absentTicks < STALLED_TICKS) return undefined;
    const where = `pod ${this.#worker} on port ${SIDECAR_PORT}`;
    const advice = this.#reached ? 'its node may be lost' : 'a NetworkPolicy may be in the way';
    return because('SidecarUnreachable', `the operator cannot reach ${where} (${this.#stream?.problem}); ${advice}`);
  }

  get lost(): boolean {
    return this.#absentTicks >= (this.#reached ? LOST_TICKS : NEVER_REACHED_TICKS);
  }

  update(pod: Pod): void {
    this.#pod = pod;
    const address = pod.status?.podIP;
    if (this.#stream || !address || !hasStarted(pod)) return;
    const site = this.#site;
    const worker = this.#worker;
    this.#stream = new SidecarStream(
      { address, port: SIDECAR_PORT, podUid: pod.metadata.uid ?? '', token: tokenOf(site, worker), epoch: site.epoch },
      {
        notice: (notice) => this.#receive(notice),
        disconnected: () => site.tell({ type: 'disconnected', worker }),
        violation: (problem) =>
          site.tell({ type: 'warning', cause: because('BadNotice', `pod ${worker}: ${problem}`) }),
      },
    );
  }

  send(order: Order): void {
    this.#stream?.send(order);
  }

  tick(): void {
    this.#stream?.tick();
    if (this.#stream && !this.#stream.connected) this.#absentTicks++;
  }

  close(): void {
    this.#stream?.close();
  }

  #receive(notice: Notice): void {
    this.#reached = true;
    this.#absentTicks = 0;
    this.draining ||= notice.type === 'draining' || (notice.type === 'hello' && notice.draining);
    const pod = this.#pod;
    const told = pod && notice.type === 'report' ? { ...notice, report: explain(notice.report, pod) } : notice;
    this.#site.tell({ type: 'notice', worker: this.#worker, notice: told });
  }
}
