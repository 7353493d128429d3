import { SIDECAR_COMMAND } from '../../../trial-runner/protocol/pod.ts';
import type { Experiment } from '../../api/experiment.ts';
import { GROUP } from '../../api/names.ts';
import type { SidecarConfig } from '../config.ts';
import type { Pod } from '../kube/pod.ts';
import { asOwner, ownerReference } from '../ownership.ts';
import { basePod, type PodParts } from './base-pod.ts';
import { helperPlacement } from './helper-placement.ts';
import { baseSidecar, sharedMounts } from './sidecar-container.ts';
import { LEAST_AMOUNTS } from './sidecar-resources.ts';
import { templateOf } from './template.ts';

export const ROLE_LABEL = `${GROUP}/role`;

/** The command line does not know the chart's values. A namespace with a quota needs both requests and limits. */
const readerResources = (cpu: string): SidecarConfig['resources'] => ({
  requests: LEAST_AMOUNTS,
  limits: { cpu, memory: '256Mi' },
});

const KEPT_FIELDS = [
  'hostUsers',
  'imagePullSecrets',
  'nodeName',
  'priorityClassName',
  'runtimeClassName',
  'schedulerName',
  'securityContext',
  'serviceAccount',
  'serviceAccountName',
] as const;

/** Those that ask Run:ai or KAI for a part of a GPU, and those that are invalid without the container that they name. */
const TRAINABLE_ANNOTATION =
  /^(gpu-(fraction|memory)|container\.apparmor\.security\.beta\.kubernetes\.io\/(?!tunelet$))/;

/** A pod with only the sidecar. Of the template it keeps what it needs to be admitted and to mount the volume. */
export function helperPod(parts: PodParts): Pod {
  const template = templateOf(parts.spec);
  const kept = Object.fromEntries(KEPT_FIELDS.map((field) => [field, template[field]]));
  const pod = basePod(parts, { containers: [], ...kept, ...helperPlacement(template) });
  const annotations = Object.entries(pod.metadata.annotations ?? {}).filter(([key]) => !TRAINABLE_ANNOTATION.test(key));
  return { ...pod, metadata: { ...pod.metadata, annotations: Object.fromEntries(annotations) } };
}

/** The helper pod through which the command line uses the volume. It lacks the labels that the operator watches. */
export function readerPod(
  { metadata, spec }: Experiment,
  options: { name: string; image: string; seconds: number; cpu: string; writes?: boolean },
): Pod {
  const { name, image, seconds, cpu, writes } = options;
  const ownerReferences = [{ ...ownerReference(asOwner(metadata)), controller: false }];
  return helperPod({
    spec,
    metadata: { name, labels: { [ROLE_LABEL]: 'reader' }, ownerReferences },
    sidecar: {
      ...baseSidecar(spec, { image, pullPolicy: 'IfNotPresent', resources: readerResources(cpu) }),
      command: [...SIDECAR_COMMAND, 'hold', String(seconds)],
      volumeMounts: sharedMounts(spec).map((mount) => ({ ...mount, readOnly: !writes })),
    },
  });
}
