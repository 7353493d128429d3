import { randomBytes } from 'node:crypto';
import type { Order } from '../../../trial-runner/protocol/orders.ts';
import { podsOf } from '../../api/spec.ts';
import type { ExistingWorker } from '../../engine/contract.ts';
import { type ExperimentContext, StaleState } from '../context.ts';
import type { Pod } from '../kube/pod.ts';
import { isNewer } from '../kube/watch.ts';
import { avoidingLostNodes } from '../nodes/avoidance.ts';
import { isQueued, membershipOf, podNameOf } from '../pods/membership.ts';
import { hasStarted } from '../pods/termination.ts';
import { planOf, type WorkerPodOptions, workerPod } from '../pods/worker-pod.ts';
import { PodGroup } from './pod-group.ts';
import { listPods, type PodList } from './pod-requests.ts';
import { type Reach, tokenOf } from './sidecar-client.ts';
import { Worker } from './worker.ts';

/** The scheduler and a quota take a moment to notice that a pod has gone. */
const SETTLING_TICKS = 4;
/** The least time that a group keeps some pods while others find no room. A queue or an autoscaler may need minutes to make it. */
const PATIENCE_TICKS = { usual: 15, managed: 300 };

export type WorkerRequest = Pick<
  WorkerPodOptions,
  'spec' | 'name' | 'plan' | 'membership' | 'boot' | 'trialName' | 'hasSaved'
>;

export function podFor(context: ExperimentContext, request: WorkerRequest): Pod {
  return workerPod({
    ...request,
    owner: context.owner,
    token: tokenOf(context, request.name),
    config: context.sidecar,
  });
}

function byWorker(pods: Pod[]): Map<string, [Pod, ...Pod[]]> {
  const found = Map.groupBy(pods.filter(planOf), (pod) => membershipOf(pod)?.worker ?? pod.metadata.name);
  return found as Map<string, [Pod, ...Pod[]]>;
}

export function workersIn({ pods }: PodList): ExistingWorker[] {
  return [...byWorker(pods)].flatMap(([name, own]) => {
    const plan = planOf(own[0]);
    return plan ? [{ name, plan, started: own.every(hasStarted) }] : [];
  });
}

/** The pods of one experiment. */
export class PodSet {
  readonly #context: ExperimentContext;
  /** By pod. */
  readonly #workers = new Map<string, Worker>();
  /** The workers that have several pods, oldest first. */
  readonly #groups = new Map<string, PodGroup>();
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
  adopt({ pods, version }: PodList, hasAutoscaler = false): void {
    this.#listed = version;
    const found = [...byWorker(pods).values()].map((own) => this.#addWorker(own, hasAutoscaler));
    for (const { members } of found) for (const { pod, worker } of members) worker.adopt(pod);
    for (const { group } of found) group?.open();
  }

  start(request: WorkerRequest): void {
    const { name, spec, plan } = request;
    if (this.#groups.has(name) || this.#workers.has(name)) return;
    const size = plan.role === 'trials' ? podsOf(spec) : 1;
    const key = randomBytes(16).toString('hex');
    const pods = Array.from({ length: size }, (_, rank) => {
      const membership = size > 1 ? { worker: name, rank, size, key } : undefined;
      const pod = podFor(this.#context, { ...request, name: podNameOf(name, rank), membership });
      return avoidingLostNodes(pod, this.#context.nodeHealth);
    });
    const { group, members } = this.#addWorker(pods as [Pod, ...Pod[]], spec.workers.autoscaler);
    group?.open();
    for (const { pod, worker } of members) worker.create(pod).catch((error) => this.#context.fail(error));
  }

  stop(name: string): void {
    const worker = this.#groups.get(name) ?? this.#workers.get(name);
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

  #addWorker(
    pods: [Pod, ...Pod[]],
    hasAutoscaler: boolean,
  ): { group?: PodGroup; members: { pod: Pod; worker: Worker }[] } {
    const [first] = pods;
    const membership = membershipOf(first);
    if (!membership) return { members: [{ pod: first, worker: this.#add(first.metadata.name, this.#context) }] };
    const { worker: name, size } = membership;
    const group: PodGroup = new PodGroup({
      name,
      size,
      patienceTicks: PATIENCE_TICKS[hasAutoscaler || isQueued(first) ? 'managed' : 'usual'] * (1 + Math.random()),
      // A queue has its own order.
      groups: () => (isQueued(first) ? [].values() : this.#groups.values()),
      notify: (input) => {
        if (input.type === 'workerGone') this.#groups.delete(name);
        this.#context.notify(input);
      },
    });
    this.#groups.set(name, group);
    const members = pods.map((pod) => {
      const rank = membershipOf(pod)?.rank ?? 0;
      const worker = this.#add(pod.metadata.name, { ...this.#context, notify: (input) => group.onInput(rank, input) });
      group.add(rank, worker);
      return { pod, worker };
    });
    return { group, members };
  }

  #add(name: string, context: ExperimentContext): Worker {
    const worker = new Worker(context, name, {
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
      for (const group of this.#groups.values()) group.tick();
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
