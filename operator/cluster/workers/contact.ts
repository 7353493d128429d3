import type { Notice, Report } from '../../../trial-runner/protocol/notices.ts';
import type { Order } from '../../../trial-runner/protocol/orders.ts';
import { podToken, SIDECAR_PORT } from '../../../trial-runner/protocol/pod.ts';
import type { Cause } from '../../engine/contract.ts';
import { type Pod, statusOf } from '../kube/pod.ts';
import { explain, isUnexplained, trainableEnd } from '../pods/ending.ts';
import { SIDECAR } from '../pods/template.ts';
import { because } from '../reasons.ts';
import { SidecarStream } from './sidecar-stream.ts';
import type { Site } from './site.ts';

const STALLED_TICKS = 8;
const LOST_TICKS = 90;
/** One that has never answered may be training well behind a NetworkPolicy, and its successor would be no better. */
const NEVER_REACHED_TICKS = 600;
const EXPLANATION_TICKS = 15;
const MAX_HELD = 128;

type News = Notice | { type: 'disconnected' };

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
  /** From a report of a lost container on, notices wait until the pod's status says what became of it. */
  #held: News[] = [];
  #heldTicks = 0;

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
    if (trainableEnd(pod)) this.#release();
    const address = pod.status?.podIP;
    if (this.#stream || !address || statusOf(pod, SIDECAR)?.state?.waiting) return;
    const site = this.#site;
    const worker = this.#worker;
    this.#stream = new SidecarStream(
      { address, port: SIDECAR_PORT, podUid: pod.metadata.uid ?? '', token: tokenOf(site, worker), epoch: site.epoch },
      {
        notice: (notice) => this.#receive(notice),
        disconnected: () => this.#pass({ type: 'disconnected' }),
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
    if (this.#held.length > 0 && ++this.#heldTicks >= EXPLANATION_TICKS) this.#release();
  }

  /** `last`: the pod's final state, to explain what is still held. */
  close(last?: Pod): void {
    this.#pod = last ?? this.#pod;
    const connected = this.#stream?.connected;
    this.#stream?.close();
    if (connected) this.#pass({ type: 'disconnected' });
    this.#release();
  }

  #receive(notice: Notice): void {
    this.#reached = true;
    this.#absentTicks = 0;
    this.draining ||= notice.type === 'draining' || (notice.type === 'hello' && notice.draining);
    const reports = notice.type === 'hello' ? notice.reports : notice.type === 'report' ? [notice.report] : [];
    this.#pass(notice, reports.some(isUnexplained) && !(this.#pod && trainableEnd(this.#pod)));
  }

  #pass(news: News, hold = false): void {
    const holding = hold || this.#held.length > 0;
    this.#held.push(news);
    if (!holding || this.#held.length >= MAX_HELD) this.#release();
  }

  #release(): void {
    const worker = this.#worker;
    const explained = (report: Report): Report => explain(report, this.#pod);
    this.#heldTicks = 0;
    for (let news of this.#held.splice(0)) {
      if (news.type === 'report') news = { ...news, report: explained(news.report) };
      if (news.type === 'hello') news = { ...news, reports: news.reports.map(explained) };
      this.#site.tell(news.type === 'disconnected' ? { ...news, worker } : { type: 'notice', worker, notice: news });
    }
  }
}
