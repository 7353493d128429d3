import type { V1NodeSelectorRequirement, V1NodeSelectorTerm } from '@kubernetes/client-node';
import type { PodSpec } from '../kube/pod.ts';
import { extend, listOf, requestsOf } from './template.ts';

/** The labels by which clouds and device vendors name a node's accelerator. */
const ACCELERATOR_LABEL =
  /^(cloud\.google\.com\/gke-(accelerator|gpu|tpu)|(karpenter\.\w+\.\w+|eks\.amazonaws\.com)\/\w+-(gpu|accelerator)-|(k8s\.amazonaws\.com\/|kubernetes\.azure\.com\/)?accelerator$|(nvidia|amd)\.com\/gpu)/;

/** A rule that keeps a pod away from an accelerator stays. */
const wantsAccelerator = ({ key, operator }: V1NodeSelectorRequirement): boolean =>
  ACCELERATOR_LABEL.test(key) && operator !== 'NotIn' && operator !== 'DoesNotExist';

/**
 * A helper runs where the trials may, since only those nodes may have the volume or its driver. But it only prefers their
 * accelerator: requiring it would start a GPU node for a pod that uses none.
 */
export function helperPlacement(template: PodSpec): Pick<PodSpec, 'nodeSelector' | 'affinity' | 'tolerations'> {
  const { nodeAffinity, podAffinity } = template.affinity ?? {};
  const labels = Object.entries(template.nodeSelector ?? {});
  const selected = labels.map(([key, value]) => ({ key, operator: 'In', values: [value] }));
  const terms = listOf(nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms);
  const accelerators = [selected, ...terms.map(({ matchExpressions }) => listOf(matchExpressions))]
    .filter((rules) => rules.some(wantsAccelerator))
    .map((matchExpressions) => ({ weight: 100, preference: { matchExpressions } }));
  const preferred = [...accelerators, ...listOf(nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution)];
  const relaxed = terms.map((term) => ({
    ...term,
    matchExpressions: listOf(term.matchExpressions).filter((rule) => !wantsAccelerator(rule)),
  }));
  // Any one term suffices, so one that has no rule left lifts the requirement.
  const isRequired = relaxed.length > 0 && relaxed.every(hasRules);
  const ownNodeAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: isRequired ? { nodeSelectorTerms: relaxed } : undefined,
    preferredDuringSchedulingIgnoredDuringExecution: preferred.length > 0 ? preferred : undefined,
  };
  const hasNodeAffinity = isRequired || preferred.length > 0;
  const keptLabels = labels.filter(([key]) => !ACCELERATOR_LABEL.test(key));
  return {
    nodeSelector: template.nodeSelector && Object.fromEntries(keptLabels),
    tolerations: isRequired || keptLabels.length > 0 ? withGpuTolerations(template) : template.tolerations,
    affinity:
      hasNodeAffinity || podAffinity
        ? { nodeAffinity: hasNodeAffinity ? ownNodeAffinity : undefined, podAffinity }
        : undefined,
  };
}

/**
 * On GKE and EKS, admission lets a pod that asks for a GPU tolerate the taint of that name. A helper asks for none, so
 * one that has to run on the same nodes needs that toleration written out.
 */
function withGpuTolerations(template: PodSpec): PodSpec['tolerations'] {
  const keys = [...requestsOf(template).keys()].filter((name) => name.includes('/'));
  const added = keys.map((key) => ({ key, operator: 'Exists', effect: 'NoSchedule' }));
  return added.length > 0 ? extend(template.tolerations, added) : template.tolerations;
}

function hasRules({ matchExpressions, matchFields }: V1NodeSelectorTerm): boolean {
  return listOf(matchExpressions).length + listOf(matchFields).length > 0;
}
