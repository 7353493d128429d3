import type { Pod } from './runner/pod.ts';
import { invariant, type World } from './world.ts';

/** Of a grace period, the sidecar keeps this much for its last reports. */
const EXIT_MS = 100;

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
    invariant(live <= parallel, () => `${live} pods may use a GPU, and parallel is ${parallel}`);
    this.#schedule();
    if (this.isUnschedulable(pod)) this.#onChange(pod);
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
    this.#world.timeline.after(afterlifeMs, () => pod.stop('nodeLost'));
    this.#remove(pod);
  }

  /** The containers end, and the pod stays. */
  fail(pod: Pod, crash: boolean): void {
    pod.stop(crash ? 'crash' : 'exit');
    this.#onChange(pod);
    this.#schedule();
  }

  /** With no grace period the node is lost, and the pod's termination message with it. */
  delete(pod: Pod, graceMs: number): void {
    if (pod.terminating) return;
    Object.assign(pod, { deleting: true, terminating: true });
    const remove = (): void => {
      if (this.pods.get(pod.name) !== pod) return;
      pod.stop(graceMs > 0 ? 'exit' : 'nodeLost');
      this.#remove(pod);
    };
    const exit = (): void => this.#world.timeline.after(Math.min(graceMs, EXIT_MS), remove);
    if (graceMs > 0 && pod.state === 'running') pod.drain(graceMs - EXIT_MS, exit);
    else exit();
    this.#world.timeline.after(graceMs, remove);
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
        this.#onChange(pod);
      });
    }
  }
}
