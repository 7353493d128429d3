import type { Order } from '../../../trial-runner/protocol/orders.ts';
import type { ExistingWorker } from '../../engine/contract.ts';
import { type ExperimentContext, StaleState } from '../context.ts';
import type { Pod } from '../kube/pod.ts';
import { isNewer } from '../kube/watch.ts';
import { avoidingLostNodes } from '../nodes/avoidance.ts';
import { hasStarted } from '../pods/termination.ts';
import { planOf, type WorkerPodOptions, workerPod } from '../pods/worker-pod.ts';
import { listPods, type PodList } from './pod-requests.ts';
import { type Reach, tokenOf } from './sidecar-client.ts';
import { Worker } from './worker.ts';

/** The scheduler and a quota take a moment to notice that a pod has gone. */
const SETTLING_TICKS = 4;

export type WorkerRequest = Pick<WorkerPodOptions, 'spec' | 'name' | 'plan' | 'boot' | 'trialName' | 'hasSaved'>;

export function podFor(context: ExperimentContext, request: WorkerRequest): Pod {
  return workerPod({
    ...request,
    owner: context.owner,
    token: tokenOf(context, request.name),
    config: context.sidecar,
  });
}

export function workersIn({ pods }: PodList): ExistingWorker[] {
  return pods.flatMap((pod) => {
    const plan = planOf(pod);
    return plan ? [{ name: pod.metadata.name, plan, started: hasStarted(pod) }] : [];
  });
}

/** The pods of one experiment. */
export class PodSet {
  readonly #context: ExperimentContext;
  readonly #workers = new Map<string, Worker>();
  readonly #reach: Reach = { isProven: false };
  /** The resourceVersion of the first list. Watch events up to it are already known. */
  #listed = '';
  #settlingTicks = 0;
  #stale = false;
  #listing = false;

  constructor(context: ExperimentContext) {
    this.#context = context;
    const timer = setInterval(() => this.#tick(), 1000);
    context.signal.addEventListener('abort', () => {
      clearInterval(timer);
      for (const worker of this.#workers.values()) worker.close();
    });
  }

  get size(): number {
    return this.#workers.size;
  }

  /** Takes over the pods that already exist. */
  adopt({ pods, version }: PodList): void {
    this.#listed = version;
    const found = pods.filter(planOf).map((pod) => ({ pod, worker: this.#add(pod.metadata.name) }));
    for (const { pod, worker } of found) worker.adopt(pod);
  }

  start(request: WorkerRequest): void {
    if (this.#workers.has(request.name)) return;
    this.#add(request.name)
      .create(avoidingLostNodes(podFor(this.#context, request), this.#context.nodeHealth))
      .catch((error) => this.#context.fail(error));
  }

  stop(name: string): void {
    const worker = this.#workers.get(name);
    if (worker) worker.stop();
    else this.#context.notify({ type: 'workerGone', worker: name });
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
    else if (!deleted && isLiveWorker(pod)) this.#stale = true;
  }

  /** Lists the pods again at the next tick, since changes may have been missed. */
  resync(): void {
    this.#stale = true;
  }

  #add(name: string): Worker {
    const worker = new Worker(this.#context, name, {
      reach: this.#reach,
      isFreeingCapacity: () => this.#settlingTicks > 0 || this.#workers.values().some(({ terminating }) => terminating),
      onGone: () => {
        this.#workers.delete(name);
        if (worker.holdsCapacity) this.#settlingTicks = SETTLING_TICKS;
      },
    });
    this.#workers.set(name, worker);
    return worker;
  }

  #tick(): void {
    try {
      this.#settlingTicks = Math.max(0, this.#settlingTicks - 1);
      for (const worker of this.#workers.values()) worker.tick();
      if (this.#stale && !this.#listing) this.#relist().catch((error) => this.#context.fail(error));
    } catch (error) {
      this.#context.fail(error);
    }
  }

  async #relist(): Promise<void> {
    this.#stale = false;
    this.#listing = true;
    const before = new Set(this.#workers.keys());
    const list = await listPods(this.#context).catch(() => this.resync());
    this.#listing = false;
    if (!list) return;
    for (const pod of list.pods) {
      const { name } = pod.metadata;
      // A request that timed out, or one from the previous leader, may have created a pod after all.
      if (!this.#workers.has(name) && !before.has(name) && isLiveWorker(pod))
        throw new StaleState(`pod ${name} is unknown`);
      this.#workers.get(name)?.observe(pod, false);
    }
    const present = new Set(list.pods.map(({ metadata }) => metadata.uid));
    for (const worker of this.#workers.values()) {
      const known = worker.pod?.metadata;
      if (known && !present.has(known.uid) && !isNewer(known.resourceVersion, list.version)) worker.markGone();
    }
  }
}

export function isLiveWorker(pod: Pod): boolean {
  return !pod.metadata.deletionTimestamp && planOf(pod) !== undefined;
}
