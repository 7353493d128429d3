import { GROUP } from '../../api/names.ts';
import type { Pod } from '../kube/pod.ts';
import type { NodeHealth, NodeState } from './node-health.ts';

// Until Kubernetes has tainted a lost node, its scheduler still gives it pods. So new pods exclude it by name.

const AVOIDED_ANNOTATION = `${GROUP}/avoided-nodes`;

function tolerates({ spec }: Pod, taint: string): boolean {
  return (spec.tolerations ?? []).some(
    ({ key, operator, effect }) =>
      (key ? key === taint : operator === 'Exists') && (effect ?? 'NoSchedule') === 'NoSchedule',
  );
}

/** Whether the node is lost, and no taint keeps the pod away from it. */
function mustAvoid(pod: Pod, state: NodeState): boolean {
  return state.kind === 'lost' && state.taints.every((taint) => tolerates(pod, taint));
}

export function avoidingLostNodes(pod: Pod, health: NodeHealth): Pod {
  const names = pod.spec.nodeName ? [] : health.lost.filter((name) => mustAvoid(pod, health.stateOf(name)));
  return avoidingNodes(pod, names);
}

export function avoidedNodes({ metadata }: Pod): string[] {
  return metadata.annotations?.[AVOIDED_ANNOTATION]?.split(',') ?? [];
}

export function avoidingNodes(pod: Pod, names: string[]): Pod {
  if (names.length === 0) return pod;
  const { affinity } = pod.spec;
  // A requirement on a field takes only one value.
  const others = names.map((name) => ({ key: 'metadata.name', operator: 'NotIn', values: [name] }));
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  const nodeSelectorTerms = terms.map((term) => ({ ...term, matchFields: [...(term.matchFields ?? []), ...others] }));
  const nodeAffinity = {
    ...affinity?.nodeAffinity,
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
  };
  return {
    ...pod,
    metadata: { ...pod.metadata, annotations: { ...pod.metadata.annotations, [AVOIDED_ANNOTATION]: names.join(',') } },
    spec: { ...pod.spec, affinity: { ...affinity, nodeAffinity } },
  };
}

/**
 * A node that the pod excludes and no longer has to. An affinity cannot be edited, so a pod that is not scheduled yet is
 * then replaced: it could not use the node when that returns, and Karpenter adds no node for a pod with `matchFields`.
 */
export function needlesslyAvoided(pod: Pod, health: NodeHealth): string | undefined {
  const states = avoidedNodes(pod).map((name) => ({ name, state: health.stateOf(name) }));
  return states.find(({ state }) => state.kind !== 'unknown' && !mustAvoid(pod, state))?.name;
}
