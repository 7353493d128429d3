import type { Metadata } from '../../api/metadata.ts';
import type { Spec } from '../../api/spec.ts';
import type { Container, Pod, PodSpec } from '../kube/pod.ts';
import { extend, SIDECAR, trainableOf, VOLUMES } from './template.ts';

export interface PodParts {
  spec: Spec;
  /** Its labels and annotations override the template's. */
  metadata: Metadata;
  sidecar: Container;
}

/** What every pod of an experiment has: the template's labels and annotations, the sidecar and the shared volumes. */
export function basePod({ spec, metadata, sidecar }: PodParts, podSpec: PodSpec): Pod {
  const storage = spec.storage ? { persistentVolumeClaim: { claimName: spec.storage.claimName } } : { emptyDir: {} };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      ...metadata,
      labels: { ...spec.template?.metadata?.labels, ...metadata.labels },
      annotations: {
        ...spec.template?.metadata?.annotations,
        'kubectl.kubernetes.io/default-container': trainableOf(podSpec)?.name ?? SIDECAR,
        ...metadata.annotations,
      },
    },
    spec: {
      automountServiceAccountToken: false,
      ...podSpec,
      restartPolicy: 'Never',
      containers: [sidecar, ...podSpec.containers],
      volumes: extend(podSpec.volumes, [
        { name: VOLUMES.handover, emptyDir: {} },
        { name: VOLUMES.storage, ...storage },
      ]),
    },
  };
}
