import type { Order } from '../../../trial-runner/protocol/orders.ts';
import type { ExistingWorker } from '../../engine/contract.ts';
import type { Pod } from '../kube/pod.ts';
import { isNewer } from '../kube/watch.ts';
import { hasStarted } from '../pods/ending.ts';
import { type PodOrder, planOf, workerPod } from '../pods/worker-pod.ts';
import { tokenOf } from './contact.ts';
import { listPods, type PodList } from './pod-requests.ts';
import { OutOfDate, type Site } from './site.ts';
import { Worker } from './worker.ts';

/** The scheduler and a quota take a moment to notice that a pod has gone. */
const SETTLING_TICKS = 4;

export type WorkerOrder = Pick<PodOrder, 'spec' | 'name' | 'plan' | 'boot' | 'trialName'>;

export function podFor(site: Site, order: WorkerOrder): Pod {
  return workerPod({ ...order, owner: site.owner, token: tokenOf(site, order.name), config: site.sidecar });
}

export function workersIn({ pods }: PodList): ExistingWorker[] {
  return pods.flatMap((pod) => {
    const plan = planOf(pod);
    return plan ? [{ name: pod.metadata.name, plan, started: hasStarted(pod) }] : [];
  });
}

/** The pods of one experiment. */
export class Fleet {
  readonly #site: Site;
  readonly #workers = new Map<string, Worker>();
  /** Whatever is no newer than this was in a list. */
  #listed = '';
  #settlingTicks = 0;
  #stale = false;
  #listing = false;

  constructor(site: Site) {
    this.#site = site;
    const timer = setInterval(() => this.#tick(), 1000);
    site.signal.addEventListener('abort', () => {
      clearInterval(timer);
      for (const worker of this.#workers.values()) worker.close();
    });
  }

  get size(): number {
    return this.#workers.size;
  }

  /** Takes over the pods that were there before. */
  adopt({ pods, version }: PodList): void {
    this.#listed = version;
    const found = pods.filter(planOf).map((pod) => ({ pod, worker: this.#add(pod.metadata.name) }));
    for (const { pod, worker } of found) worker.adopt(pod);
  }

  start(order: WorkerOrder): void {
    if (this.#workers.has(order.name)) return;
    this.#add(order.name)
      .create(podFor(this.#site, order))
      .catch((error) => this.#site.fail(error));
  }

  stop(name: string): void {
    const worker = this.#workers.get(name);
    if (worker) worker.stop();
    else this.#site.tell({ type: 'workerGone', worker: name });
  }

  stopAll(): void {
    for (const worker of this.#workers.values()) worker.stop();
  }

  send(name: string, order: Order): void {
    this.#workers.get(name)?.send(order);
  }

  observe(pod: Pod, deleted: boolean): void {
    if (!isNewer(pod.metadata.resourceVersion, this.#listed)) return;
    const worker = this.#workers.get(pod.metadata.name);
    if (worker) worker.observe(pod, deleted);
    else if (!deleted && isStray(pod)) this.#stale = true;
  }

  /** Changes may have been missed. */
  distrust(): void {
    this.#stale = true;
  }

  #add(name: string): Worker {
    const worker = new Worker(this.#site, name, {
      roomIsComing: () => this.#settlingTicks > 0 || this.#workers.values().some(({ leaving }) => leaving),
      onGone: () => {
        this.#workers.delete(name);
        if (worker.pod?.spec.nodeName) this.#settlingTicks = SETTLING_TICKS;
      },
    });
    this.#workers.set(name, worker);
    return worker;
  }

  #tick(): void {
    try {
      this.#settlingTicks = Math.max(0, this.#settlingTicks - 1);
      for (const worker of this.#workers.values()) worker.tick();
      if (this.#stale && !this.#listing) this.#relist().catch((error) => this.#site.fail(error));
    } catch (error) {
      this.#site.fail(error);
    }
  }

  async #relist(): Promise<void> {
    this.#stale = false;
    this.#listing = true;
    const before = new Set(this.#workers.keys());
    const list = await listPods(this.#site).catch(() => this.distrust());
    this.#listing = false;
    if (!list) return;
    for (const pod of list.pods) {
      const { name } = pod.metadata;
      // As when a request that timed out, or one of the leader before, made a pod after all.
      if (!this.#workers.has(name) && !before.has(name) && isStray(pod)) throw new OutOfDate(`pod ${name} is unknown`);
      this.#workers.get(name)?.observe(pod, false);
    }
    const present = new Set(list.pods.map(({ metadata }) => metadata.uid));
    for (const worker of this.#workers.values()) {
      const known = worker.pod?.metadata;
      if (known && !present.has(known.uid) && !isNewer(known.resourceVersion, list.version)) worker.vanish();
    }
  }
}

export function isStray(pod: Pod): boolean {
  return !pod.metadata.deletionTimestamp && planOf(pod) !== undefined;
}
