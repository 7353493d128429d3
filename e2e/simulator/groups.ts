import { type Member, PodGroup } from '../../operator/cluster/workers/pod-group.ts';
import type { Input } from '../../operator/engine/contract.ts';
import type { Order } from '../../trial-runner/protocol/orders.ts';
import type { Kubelet } from './kubelet.ts';
import type { Place } from './runner/pod.ts';
import type { World } from './world.ts';

const PATIENCE_TICKS = 15;

/** What a leader does with single pods. */
export interface PodActions {
  send(pod: string, order: Order): void;
  stop(pod: string, atOnce: boolean): void;
  /** To the engine. */
  notify(input: Input): void;
  later(delay: number, action: () => void): void;
}

/** One leader's workers of several pods: the real `PodGroup`, over the model's pods. */
export class Groups {
  readonly #world: World;
  readonly #kubelet: Kubelet;
  readonly #actions: PodActions;
  readonly #byWorker = new Map<string, PodGroup>();
  readonly #byPod = new Map<string, { group: PodGroup; rank: number }>();
  #isTicking = false;

  constructor(world: World, kubelet: Kubelet, actions: PodActions) {
    this.#world = world;
    this.#kubelet = kubelet;
    this.#actions = actions;
  }

  get(worker: string): PodGroup | undefined {
    return this.#byWorker.get(worker);
  }

  /** `pods` are those that exist, or are about to. The caller opens the group. */
  add(pods: { name: string; place: Place }[]): PodGroup {
    const { worker, size } = (pods[0] as { place: Place }).place;
    const group: PodGroup = new PodGroup({
      name: worker,
      size,
      patienceTicks: PATIENCE_TICKS * (1 + this.#world.random.uniform()),
      groups: () => this.#byWorker.values(),
      notify: (input) => {
        if (input.type === 'workerGone') this.#byWorker.delete(worker);
        if (input.type === 'workerEnded') this.#world.history.groupEnds.add(input.cause.reason);
        this.#actions.notify(input);
      },
    });
    this.#byWorker.set(worker, group);
    for (const { name, place } of pods) {
      this.#byPod.set(name, { group, rank: place.rank });
      group.add(place.rank, this.#member(name));
    }
    return group;
  }

  /** Returns whether the input is about a pod of a group. */
  route(input: Input): boolean {
    const found = 'worker' in input ? this.#byPod.get(input.worker) : undefined;
    found?.group.onInput(found.rank, input);
    if (found && input.type !== 'notice') this.#keepTicking();
    return found !== undefined;
  }

  /** A group of running pods counts no ticks, and ticking for it would make each schedule many times as long. */
  #keepTicking(): void {
    if (this.#isTicking || !this.#byWorker.values().some((group) => group.countsTicks)) return;
    this.#isTicking = true;
    this.#actions.later(1000, () => {
      this.#isTicking = false;
      for (const group of this.#byWorker.values()) group.tick();
      this.#keepTicking();
    });
  }

  #member(name: string): Member {
    const kubelet = this.#kubelet;
    let isStopped = false;
    return {
      get address() {
        const hasStarted = kubelet.pods.get(name)?.hasStarted;
        return hasStarted ? { name, address: name, port: 0, podUid: name, token: '' } : undefined;
      },
      get exists() {
        return kubelet.pods.has(name);
      },
      get hasNode() {
        const pod = kubelet.pods.get(name);
        return pod !== undefined && !kubelet.isUnschedulable(pod);
      },
      get isSilent() {
        const pod = kubelet.pods.get(name);
        return !pod || (pod.hasStarted && !pod.connected);
      },
      explain: (report) => report,
      send: (order) => this.#actions.send(name, order),
      stop: (atOnce) => {
        if (!isStopped) this.#actions.stop(name, atOnce);
        isStopped = true;
      },
    };
  }
}
