import { because, type Cause } from '../../../reasons/table.ts';
import { conditionOf, type Pod } from '../kube/pod.ts';
import { needlesslyAvoided } from './avoidance.ts';
import type { NodeHealth } from './node-health.ts';

/** Most pods have started and answered by then, so their nodes are never read. */
const UNHEARD_TICKS = 5;
/** Kubernetes marks a lost node's pods and taints the node side by side. The next pod should find the taint. */
const MARKED_TICKS = 2;
/** By then Kubernetes has tainted a node that was lost before it got the pod. */
const UNACKNOWLEDGED_TICKS = 60;

/** When a node stops being ready, Kubernetes changes this one condition of its pods, and no other. */
function isMarkedNotReady(pod: Pod): boolean {
  const ready = conditionOf(pod, 'Ready');
  const containersAreReady = conditionOf(pod, 'ContainersReady')?.status === 'True';
  return ready?.status === 'False' && ready.reason !== 'ReadinessGatesNotReady' && containersAreReady;
}

/**
 * Whether one pod is lost with its node. That takes two witnesses: its sidecar is silent, and Kubernetes misses its node.
 * A trial whose sidecar answers trains well without a kubelet, and one whose kubelet answers may only be slow.
 */
export class NodeLoss {
  readonly #health: NodeHealth;
  #unheardTicks = 0;
  #markedTicks = 0;

  constructor(health: NodeHealth) {
    this.#health = health;
  }

  /** Once a second. Returns why the pod has to be replaced, if it has to. */
  tick(pod: Pod, sidecarAnswers: boolean): Cause<'disruption'> | undefined {
    const { name } = pod.metadata;
    const { nodeName } = pod.spec;
    if (!nodeName) {
      const avoided = needlesslyAvoided(pod, this.#health);
      return avoided ? because('NodeLost', `pod ${name} no longer has to avoid node ${avoided}`) : undefined;
    }
    // A pod whose template names its node skips the scheduler, and so would the next one.
    const isScheduled = conditionOf(pod, 'PodScheduled')?.status === 'True';
    this.#unheardTicks = sidecarAnswers || !isScheduled ? 0 : this.#unheardTicks + 1;
    this.#markedTicks = isMarkedNotReady(pod) ? this.#markedTicks + 1 : 0;
    const evidence = this.#unheardTicks >= UNHEARD_TICKS && this.#evidence(pod, nodeName);
    return evidence
      ? because('NodeLost', `pod ${name} does not answer, and node ${nodeName} is lost: ${evidence}`)
      : undefined;
  }

  #evidence(pod: Pod, nodeName: string): string | undefined {
    const state = this.#health.stateOf(nodeName);
    if ('evidence' in state) return state.evidence;
    if (state.kind === 'alive') return undefined;
    // The pod itself tells this much, to an operator that may not read nodes.
    if (this.#markedTicks >= MARKED_TICKS) return 'Kubernetes has marked its pods as not ready';
    const isUnacknowledged = !pod.status?.startTime && this.#unheardTicks >= UNACKNOWLEDGED_TICKS;
    return isUnacknowledged ? `its kubelet has not taken the pod in ${UNACKNOWLEDGED_TICKS} s` : undefined;
  }
}
