import type {
  V1Container,
  V1ContainerStateTerminated,
  V1ContainerStatus,
  V1Pod,
  V1PodCondition,
  V1PodSpec,
} from '@kubernetes/client-node';
import type { Metadata } from '../../api/metadata.ts';

// Only the client's types are used. Pods are sent and received as raw JSON, so fields that it does not know are kept.

/** One of the client's types as it is in JSON, where a time is a string and not a Date. */
export type AsJson<T> = T extends Date ? string : T extends object ? { [Field in keyof T]: AsJson<T[Field]> } : T;

export type Container = AsJson<V1Container>;
export type PodSpec = AsJson<V1PodSpec>;
export type Terminated = AsJson<V1ContainerStateTerminated>;
export type Pod = Omit<AsJson<V1Pod>, 'metadata' | 'spec'> & { metadata: Metadata; spec: PodSpec };

export function statusOf(pod: Pod, container: string | undefined): AsJson<V1ContainerStatus> | undefined {
  return pod.status?.containerStatuses?.find(({ name }) => name === container);
}

export function conditionOf(pod: Pod, type: string): AsJson<V1PodCondition> | undefined {
  return pod.status?.conditions?.find((condition) => condition.type === type);
}

export function isTerminal(pod: Pod): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}

/** Whether a pod that is being deleted exists only because of another controller's finalizer, or because its node is lost. */
export function countsAsGone(pod: Pod, now: number): boolean {
  const deadline = pod.metadata.deletionTimestamp;
  const finalizing = isTerminal(pod) && Boolean(pod.metadata.finalizers?.length);
  return deadline !== undefined && (finalizing || now > Date.parse(deadline) + 15_000);
}
