import { podsOf } from '../../operator/api/spec.ts';
import { pick, seeded } from '../../operator/search/random-source.ts';
import { GRACE_MS } from './runner/halts.ts';
import type { Pod } from './runner/pod.ts';
import { invariant, type World } from './world.ts';

/** Of a grace period, the sidecar keeps this much for its last reports. */
const EXIT_MS = 100;

/** Until a sidecar sees that another pod of its group is gone: by a closed connection, or by its silence. */
const NOTICED_MS = [1, 1, 30_000];

const needsGpu = (pod: Pod): boolean => pod.plan.role !== 'helper' && pod.state !== 'ended';

/** A model of the Kubernetes scheduler and the kubelet, on a node that may have fewer GPUs than `parallel`. */
export class Kubelet {
  readonly pods = new Map<string, Pod>();
  readonly #world: World;
  readonly #gpus: number;
  readonly #onChange: (pod: Pod) => void;
  readonly #bound = new Set<Pod>();

  constructor(world: World, gpus: number, onChange: (pod: Pod) => void) {
    this.#world = world;
    this.#gpus = gpus;
    this.#onChange = onChange;
  }

  create(pod: Pod): void {
    this.pods.set(pod.name, pod);
    const { parallel } = this.#world.history;
    const live = [...this.pods.values()].filter((other) => needsGpu(other) && !other.deleting).length;
    invariant(
      live <= parallel * podsOf(this.#world.experiment.spec),
      () => `${live} pods may use a GPU, and parallel is ${parallel}`,
    );
    this.#schedule();
    if (this.isUnschedulable(pod)) this.#onChange(pod);
  }

  podsOf(worker: string): Pod[] {
    return [...this.pods.values()].filter(({ place }) => place?.worker === worker);
  }

  /** What rank 0 does with a `peers` order. */
  join(lead: Pod): void {
    if (lead.state !== 'running' || lead.followers || !lead.place) return;
    const followers = this.podsOf(lead.name).filter((pod) => pod !== lead);
    invariant(
      followers.every(({ hasStarted }) => hasStarted),
      () => `${lead.name} is to start without all its pods`,
    );
    // Otherwise the operator is about to see that one has ended.
    if (
      followers.filter(({ state, terminating }) => state === 'running' && !terminating).length ===
      lead.place.size - 1
    )
      lead.join(followers);
  }

  isUnschedulable(pod: Pod): boolean {
    return pod.state === 'pending' && !this.#bound.has(pod);
  }

  reconnect(pod: Pod): void {
    pod.isCutOff = false;
    if (this.pods.get(pod.name) === pod) this.#onChange(pod);
  }

  /** Its node counts as lost, while its containers run on for that long. */
  giveUp(pod: Pod, afterlifeMs: number): void {
    if (this.pods.get(pod.name) !== pod) return;
    this.#world.history.givenUp.push(pod);
    this.#world.timeline.after(afterlifeMs, () => this.#stop(pod, 'nodeLost'));
    this.#remove(pod);
  }

  /** The containers end, and the pod stays. */
  fail(pod: Pod, crash: boolean): void {
    this.#stop(pod, crash ? 'crash' : 'exit');
    this.#onChange(pod);
    this.#schedule();
  }

  /** With no grace period the node is lost, and the pod's termination message with it. */
  delete(pod: Pod, graceMs: number): void {
    if (pod.terminating) return;
    Object.assign(pod, { deleting: true, terminating: true });
    const remove = (): void => {
      if (this.pods.get(pod.name) !== pod) return;
      this.#stop(pod, graceMs > 0 ? 'exit' : 'nodeLost');
      this.#remove(pod);
    };
    const exit = (): void => this.#world.timeline.after(Math.min(graceMs, EXIT_MS), remove);
    const { lead } = pod;
    if (graceMs === 0 || pod.state !== 'running') exit();
    else if (lead === pod) pod.drain(graceMs - EXIT_MS, exit);
    // Rank 0 saves, and then lets the others go.
    else if (lead.state === 'running') lead.drain(GRACE_MS - EXIT_MS, () => this.#follow(lead, EXIT_MS));
    this.#world.timeline.after(graceMs, remove);
  }

  #stop(pod: Pod, how: Parameters<Pod['stop']>[0]): void {
    if (pod.state === 'ended') return;
    pod.stop(how);
    const delay = how === 'nodeLost' ? pick(NOTICED_MS, seeded('noticed', this.#world.timeline.now)) : 1;
    if (pod.lead !== pod) pod.lead.losePeer();
    for (const other of pod.lead === pod ? (pod.followers ?? []) : [pod.lead]) this.#follow(other, delay);
  }

  /** It ends in good order, because another pod of its group has. */
  #follow(pod: Pod, delay: number): void {
    this.#world.timeline.after(delay, () => {
      if (pod.state === 'ended') return;
      this.#stop(pod, pod.terminating ? 'exit' : 'follow');
      if (this.pods.get(pod.name) !== pod) return;
      if (pod.terminating) return this.#remove(pod);
      this.#onChange(pod);
      this.#schedule();
    });
  }

  #remove(pod: Pod): void {
    this.pods.delete(pod.name);
    this.#bound.delete(pod);
    this.#onChange(pod);
    this.#schedule();
  }

  #schedule(): void {
    const { timeline, timing } = this.#world;
    for (const pod of this.pods.values()) {
      if (this.#bound.has(pod) || pod.state !== 'pending') continue;
      if (needsGpu(pod) && [...this.#bound].filter(needsGpu).length >= this.#gpus) continue;
      this.#bound.add(pod);
      this.#onChange(pod);
      timeline.after(timing('podStart'), () => {
        if (pod.state !== 'pending' || pod.terminating) return;
        pod.start();
        // Where the volume shows the others' addresses at once, rank 0 needs no order.
        const group = pod.place ? this.podsOf(pod.place.worker) : [];
        const isWhole = group.filter(({ hasStarted }) => hasStarted).length === pod.place?.size;
        const lead = isWhole && timeline.now % 2 === 0 && group.find(({ place }) => place?.rank === 0);
        if (lead) this.join(lead);
        this.#onChange(pod);
      });
    }
  }
}
