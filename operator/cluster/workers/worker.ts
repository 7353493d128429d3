import type { Order } from '../../../trial-runner/protocol/orders.ts';
import type { Cause } from '../../engine/contract.ts';
import { hasLeft, isTerminal, type Pod, statusOf } from '../kube/pod.ts';
import { isNewer } from '../kube/watch.ts';
import { type Ending, endingOf, explain, farewellOf, sidecarEnd, stageOf } from '../pods/ending.ts';
import { trainableOf } from '../pods/template.ts';
import { awaitsSandbox, waitingCause } from '../pods/waiting.ts';
import { Contact } from './contact.ts';
import { causeFromEvents, createPod, deletePod } from './pod-requests.ts';
import type { Site } from './site.ts';

/** Beyond the pod's grace period, which is what a container has to save once the other has gone. */
const CLOSING_TICKS = 5;
/** All that is left in an ended pod is a foreign sidecar, which holds the GPU for as long as it lives. */
const ENDED_GRACE_SECONDS = 2;

export interface Surroundings {
  /** Whether a pod of the same experiment is just giving up its place. */
  roomIsComing(): boolean;
  onGone(): void;
}

/** One pod, from the first try to make it until it has gone, told to the engine as inputs. */
export class Worker {
  pod?: Pod;
  readonly #site: Site;
  readonly #name: string;
  readonly #around: Surroundings;
  readonly #contact: Contact;
  readonly #wanted = new AbortController();
  #state: 'creating' | 'alive' | 'ended' | 'gone' = 'creating';
  /** What the watch showed before the answer to the creation came. */
  #early?: { pod: Pod; deleted: boolean };
  #refusal?: Cause;
  #eventCause?: Cause;
  #told = '{}';
  #sandboxTicks = 0;
  #closingTicks = 0;

  constructor(site: Site, name: string, around: Surroundings) {
    this.#site = site;
    this.#name = name;
    this.#around = around;
    this.#contact = new Contact(site, name);
  }

  /** It holds a place on a node that it is about to give up. */
  get leaving(): boolean {
    const going = this.#state === 'ended' || this.#contact.draining || this.#wanted.signal.aborted;
    return Boolean(this.pod?.spec.nodeName && (going || this.pod.metadata.deletionTimestamp));
  }

  async create(manifest: Pod): Promise<void> {
    const wanted = AbortSignal.any([this.#site.signal, this.#wanted.signal]);
    const pod = await createPod(this.#site, manifest, wanted, (cause) => {
      this.#refusal = cause;
      this.#report();
    });
    if (this.#site.signal.aborted) return;
    this.#refusal = undefined;
    if (!pod) return this.vanish();
    this.adopt(pod);
    if (this.#early) this.observe(this.#early.pod, this.#early.deleted);
    if (this.#wanted.signal.aborted) this.#delete();
  }

  adopt(pod: Pod): void {
    this.#state = 'alive';
    this.pod = pod;
    this.#review();
  }

  observe(pod: Pod, deleted: boolean): void {
    const early = this.#early?.pod.metadata.resourceVersion;
    if (!this.pod && isNewer(pod.metadata.resourceVersion, early)) this.#early = { pod, deleted };
    if (pod.metadata.uid !== this.pod?.metadata.uid) return;
    if (isNewer(pod.metadata.resourceVersion, this.pod?.metadata.resourceVersion)) this.pod = pod;
    if (deleted) this.vanish();
    else this.#review();
  }

  send(order: Order): void {
    this.#contact.send(order);
  }

  stop(): void {
    if (this.#wanted.signal.aborted) return;
    this.#wanted.abort();
    this.#delete();
  }

  /** Its pod no longer exists. */
  vanish(): void {
    if (this.#state === 'gone') return;
    if (this.#state === 'alive' && this.pod) {
      const deletionTimestamp = this.pod.metadata.deletionTimestamp ?? new Date().toISOString();
      this.pod = { ...this.pod, metadata: { ...this.pod.metadata, deletionTimestamp } };
      this.#end(this.pod, endingOf(this.pod));
    }
    this.#state = 'gone';
    this.#around.onGone();
    this.#site.tell({ type: 'workerGone', worker: this.#name });
  }

  /** Once a second. Every grace time is counted in ticks, so none runs while the operator is away. */
  tick(): void {
    if (this.#state === 'alive' && this.pod) {
      this.#contact.tick();
      if (stageOf(this.pod, this.#site.sidecar.image) === 'closing') this.#closingTicks++;
      if (awaitsSandbox(this.pod)) this.#askEvents(this.pod);
    }
    this.#review();
  }

  close(): void {
    this.#contact.close();
  }

  #review(): void {
    const { pod } = this;
    if (!pod || this.#state === 'gone' || this.#site.signal.aborted) return;
    if (this.#state === 'alive') {
      const unreachable = this.#contact.lost && this.#contact.cause;
      const overdue = this.#closingTicks >= CLOSING_TICKS + (pod.spec.terminationGracePeriodSeconds ?? 0);
      if (stageOf(pod, this.#site.sidecar.image) === 'over' || overdue) {
        this.#end(pod, endingOf(pod));
        if (this.#wanted.signal.aborted && !isTerminal(pod)) this.#delete();
      } else if (unreachable) this.#end(pod, { cause: unreachable, crash: false });
      else {
        this.#report();
        this.#contact.update(pod);
      }
    }
    if (hasLeft(pod, Date.now())) this.vanish();
  }

  #end(pod: Pod, ending: Ending): void {
    this.#report();
    this.#state = 'ended';
    this.#contact.close();
    const reports = farewellOf(pod).map((report) => explain(report, pod));
    this.#site.log.debug({ pod: this.#name, ...ending }, 'worker ended');
    this.#site.tell({ type: 'workerEnded', worker: this.#name, reports, ...ending });
  }

  #report(): void {
    const imageID = (this.pod && statusOf(this.pod, trainableOf(this.pod.spec)?.name)?.imageID) || undefined;
    const state = { cause: this.#cause(), imageID };
    const text = JSON.stringify(state);
    if (text === this.#told) return;
    this.#told = text;
    this.#site.tell({ type: 'workerState', worker: this.#name, ...state });
  }

  #cause(): Cause | undefined {
    const { pod } = this;
    if (pod && (pod.metadata.deletionTimestamp || sidecarEnd(pod))) return undefined;
    const cause = pod
      ? (waitingCause(pod) ?? (awaitsSandbox(pod) ? this.#eventCause : this.#contact.cause))
      : this.#refusal;
    const lacksRoom = cause?.reason === 'Unschedulable' || cause?.reason === 'QuotaExceeded';
    // Once told, it stays told, or it would flicker with each pod that ends.
    return lacksRoom && !this.#told.includes(cause.reason) && this.#around.roomIsComing() ? undefined : cause;
  }

  #askEvents(pod: Pod): void {
    const ticks = ++this.#sandboxTicks;
    if (ticks % (ticks < 30 ? 4 : 8) !== 0) return;
    causeFromEvents(this.#site, pod).then(
      (cause) => {
        this.#eventCause = cause;
        this.#review();
      },
      (error) => this.#site.log.debug({ err: error, pod: this.#name }, "the pod's events were not read"),
    );
  }

  #delete(): void {
    const { pod } = this;
    if (!pod || this.#state === 'gone') return;
    const over = stageOf(pod, this.#site.sidecar.image) === 'over';
    deletePod(this.#site, pod, over ? ENDED_GRACE_SECONDS : undefined)
      .then((left) => (left ? this.observe(left, false) : this.vanish()))
      .catch((error) => this.#site.fail(error));
  }
}
