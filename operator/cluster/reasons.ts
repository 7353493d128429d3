import { STATUS_BOUNDS } from '../api/limits.ts';
import type { Cause } from '../engine/contract.ts';

/** Every reason that the cluster's driver gives. The engine and the runner have their own. */
export const REASONS = {
  // An experiment cannot start, or cannot go on.
  InvalidSpec: 'The spec is refused. After a valid start this stalls the experiment until the edit is mended.',
  NewerFormat: 'A later release wrote the status. An Event only: the object is left as it is.',
  SourceMissing: 'An experiment that search.warmStart or scheduler.replay names does not exist.',
  SourceNotReady: 'The experiment that scheduler.replay names is still running.',
  InsufficientCapacity: 'No node is large enough for one pod, and workers.autoscaler is not set.',
  NameTaken: 'A Trial or pod of another owner holds a name that is needed.',
  WriteFailed: 'The API server keeps refusing a write to a Trial or to the status.',
  OperatorError: 'The operator keeps failing on this experiment. Its log has the stack.',

  // A pod cannot be made.
  QuotaExceeded: 'A ResourceQuota has no room for the pod.',
  PodRefused: 'Admission refuses the pod: Pod Security, a webhook, a policy or a missing ServiceAccount.',
  ApiUnavailable: 'The API server keeps failing on the request to make the pod.',

  // A pod cannot start.
  Queued: "A scheduling gate, such as Kueue's, holds the pod.",
  Unschedulable: 'No node has room for the pod.',
  ClaimMissing: 'A PersistentVolumeClaim does not exist.',
  ClaimUnbound: 'A PersistentVolumeClaim has no volume yet.',
  ImageUnavailable: 'An image cannot be pulled.',
  SecretMissing: 'A Secret, or a key of it, does not exist.',
  ConfigMapMissing: 'A ConfigMap, or a key of it, does not exist.',
  MountFailed: 'A volume cannot be attached or mounted.',
  ContainerNotCreated: "The kubelet cannot make a container or the pod's sandbox.",
  SidecarUnreachable: 'The sidecar does not answer. In time its pod is replaced, which uses no retry.',

  // A pod has ended, and no retry is used.
  Finished: 'Its containers ended in good order.',
  PodDeleted: 'The pod was deleted.',
  Evicted: 'The pod was evicted, by a drain, a taint or pressure on its node.',
  Preempted: 'The scheduler or Kueue gave its place to another pod.',
  NodeLost: 'Its node was lost or shut down.',
  NodeRejected: 'The kubelet refused a pod that had been scheduled to it.',
  SidecarLate: 'The sidecar could not start in time for the trainable, and that has been mended.',

  // A pod has ended, and a retry is used.
  OutOfMemory: 'A container was killed at its memory limit.',
  ContainerExited: "The trainable's container ended abruptly, or could not start.",
  InitContainerFailed: 'An init container of the template failed.',
  SidecarExited: 'The sidecar ended abruptly.',
  PodLimitExceeded: "The pod passed its own ephemeral storage limit or the template's activeDeadlineSeconds.",

  // Warnings and Events.
  ClaimNotShared: 'The claim is not ReadWriteMany, so pods on different nodes cannot share it.',
  BadNotice: 'A sidecar sent something outside the protocol, and its stream was reopened.',
  Purged: "The experiment's folder was deleted, as storage.onDelete asks.",
  PurgeAbandoned: "The experiment's folder could not be deleted, and is left on the volume.",
} as const;
export type Reason = keyof typeof REASONS;

export function because(reason: Reason, message: string): Cause {
  return { reason, message: message.slice(0, STATUS_BOUNDS.message) };
}
