import { because, type Cause } from '../../../reasons/table.ts';
import type { Notice } from '../../../trial-runner/protocol/notices.ts';
import type { Order, PeerAddress } from '../../../trial-runner/protocol/orders.ts';
import { podToken, SIDECAR_PORT } from '../../../trial-runner/protocol/pod.ts';
import type { ExperimentContext } from '../context.ts';
import type { Pod } from '../kube/pod.ts';
import { hasStarted, withDisruptionCause } from '../pods/termination.ts';
import { SidecarStream } from './sidecar-stream.ts';

const STALLED_TICKS = 8;
/** For a sidecar whose node is alive. A lost node is noticed sooner. */
const LOST_TICKS = 90;
/** While no sidecar of the experiment has answered, they may be training well behind a NetworkPolicy, which would block a new pod too. */
const NEVER_REACHED_TICKS = 600;

/** Shared by an experiment's clients: whether any of its sidecars has answered this operator. */
export interface Reach {
  isProven: boolean;
}

export function tokenOf({ key, owner }: ExperimentContext, pod: string): string {
  return podToken(key, owner.namespace, pod, owner.uid);
}

/** The operator's connection to one pod's sidecar. */
export class SidecarClient {
  /** The sidecar has said that its pod is terminating. */
  draining = false;
  readonly #context: ExperimentContext;
  readonly #worker: string;
  #pod?: Pod;
  #address?: PeerAddress;
  #stream?: SidecarStream;
  readonly #reach: Reach;
  #disconnectedTicks = 0;

  constructor(context: ExperimentContext, worker: string, reach: Reach) {
    this.#context = context;
    this.#reach = reach;
    this.#worker = worker;
  }

  get cause(): Cause | undefined {
    if (this.#disconnectedTicks < STALLED_TICKS) return undefined;
    const where = `pod ${this.#worker} on port ${SIDECAR_PORT}`;
    const problem = `${this.#stream?.problem}`;
    const slow = problem.includes('ECONNREFUSED') ? 'the sidecar may have too little CPU to start, or ' : '';
    const advice = this.#reach.isProven ? 'its node may be lost' : 'a NetworkPolicy may be blocking the connection';
    return because('SidecarUnreachable', `the operator cannot reach ${where} (${problem}); ${slow}${advice}`);
  }

  get answers(): boolean {
    return this.#stream?.answers ?? false;
  }

  /** Known once both containers have started. */
  get address(): PeerAddress | undefined {
    return this.#address;
  }

  get lost(): boolean {
    return this.#disconnectedTicks >= (this.#reach.isProven ? LOST_TICKS : NEVER_REACHED_TICKS);
  }

  update(pod: Pod): void {
    this.#pod = pod;
    const address = pod.status?.podIP;
    if (this.#stream || !address || !hasStarted(pod)) return;
    const context = this.#context;
    const worker = this.#worker;
    const podUid = pod.metadata.uid ?? '';
    this.#address = { name: worker, address, port: SIDECAR_PORT, podUid, token: tokenOf(context, worker) };
    this.#stream = new SidecarStream(
      { ...this.#address, epoch: context.epoch },
      {
        notice: (notice) => this.#receive(notice),
        disconnected: () => context.notify({ type: 'disconnected', worker }),
        violation: (problem) =>
          context.notify({ type: 'warning', cause: because('BadNotice', `pod ${worker}: ${problem}`) }),
      },
    );
  }

  send(order: Order): void {
    this.#stream?.send(order);
  }

  tick(): void {
    this.#stream?.tick();
    if (this.#stream && !this.#stream.connected) this.#disconnectedTicks++;
  }

  close(): void {
    this.#stream?.close();
  }

  #receive(notice: Notice): void {
    this.#reach.isProven = true;
    this.#disconnectedTicks = 0;
    this.draining ||= notice.type === 'draining' || (notice.type === 'hello' && notice.draining);
    const pod = this.#pod;
    const explained =
      pod && notice.type === 'report' ? { ...notice, report: withDisruptionCause(notice.report, pod) } : notice;
    this.#context.notify({ type: 'notice', worker: this.#worker, notice: explained });
  }
}
