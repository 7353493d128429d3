import type { Pod } from './pod.ts';
import type { World } from './world.ts';

/** A model of the scheduler and the kubelet, on a node that may have fewer GPUs than `parallel`. */
export class Kubelet {
  readonly #world: () => World;
  readonly #gpus: number;
  readonly #changed: (pod: Pod) => void;
  readonly #bound = new Set<Pod>();

  constructor(world: () => World, gpus: number, changed: (pod: Pod) => void) {
    this.#world = world;
    this.#gpus = gpus;
    this.#changed = changed;
  }

  schedule(): void {
    const { pods, timeline, random } = this.#world();
    for (const pod of pods.values()) {
      const taken = [...this.#bound].filter((other) => other.plan.role !== 'helper' && other.state !== 'ended').length;
      if (this.#bound.has(pod) || pod.state !== 'pending' || (pod.plan.role !== 'helper' && taken >= this.#gpus))
        continue;
      this.#bound.add(pod);
      timeline.after(200 + random.int(1500), () => {
        if (pod.state !== 'pending' || pod.terminating) return;
        pod.start();
        this.#changed(pod);
      });
    }
  }

  /** The containers end, and the pod stays. */
  fail(pod: Pod, crash: boolean): void {
    pod.stop(crash, !crash);
    this.#changed(pod);
    this.schedule();
  }

  /** With no grace period the node is lost, and the pod's last words with it. */
  remove(pod: Pod, graceMs: number): void {
    const { pods, timeline } = this.#world();
    if (pod.terminating) return;
    Object.assign(pod, { deleting: true, terminating: true });
    if (graceMs > 0 && pod.state === 'running') pod.drain();
    timeline.after(pod.running.length > 0 ? graceMs : Math.min(graceMs, 100), () => {
      pod.stop(false, graceMs > 0);
      pods.delete(pod.name);
      this.#bound.delete(pod);
      this.#changed(pod);
      this.schedule();
    });
  }
}
