import { SIDECAR_COMMAND } from '../../../trial-runner/protocol/pod.ts';
import type { Experiment } from '../../api/experiment.ts';
import { GROUP } from '../../api/names.ts';
import type { Pod } from '../kube/pod.ts';
import { asOwner, ownerReference } from '../ownership.ts';
import { basePod, type PodParts } from './base-pod.ts';
import { baseSidecar, sharedMounts } from './sidecar-container.ts';
import { templateOf } from './template.ts';

export const ROLE_LABEL = `${GROUP}/role`;

/** The command line does not know the chart's values. A namespace with a quota needs both requests and limits. */
const READER_RESOURCES = { requests: { cpu: '50m', memory: '96Mi' }, limits: { cpu: '1', memory: '256Mi' } };

/** A pod with only the sidecar. Of the template it keeps what it needs to be admitted and to mount the volume. */
export function helperPod(parts: PodParts): Pod {
  const { securityContext, tolerations, imagePullSecrets, serviceAccountName, hostUsers } = templateOf(parts.spec);
  return basePod(parts, {
    containers: [],
    securityContext,
    tolerations,
    imagePullSecrets,
    serviceAccountName,
    hostUsers,
  });
}

/** The helper pod through which the command line reads the volume. It lacks the labels that the operator watches. */
export function readerPod(
  { metadata, spec }: Experiment,
  options: { name: string; image: string; seconds: number },
): Pod {
  const { name, image, seconds } = options;
  const ownerReferences = [{ ...ownerReference(asOwner(metadata)), controller: false }];
  return helperPod({
    spec,
    metadata: { name, labels: { [ROLE_LABEL]: 'reader' }, ownerReferences },
    sidecar: {
      ...baseSidecar(spec, { image, pullPolicy: 'IfNotPresent', resources: READER_RESOURCES }),
      command: [...SIDECAR_COMMAND, 'hold', String(seconds)],
      volumeMounts: sharedMounts(spec).map((mount) => ({ ...mount, readOnly: true })),
    },
  });
}
