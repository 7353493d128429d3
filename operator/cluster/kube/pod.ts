import type { Metadata } from '../../api/metadata.ts';
import type { Quantity } from './quantity.ts';

// The parts of a pod that the operator reads. Whatever else a template holds passes through untouched.

export interface SecurityContext {
  runAsUser?: number;
  runAsGroup?: number;
  runAsNonRoot?: boolean;
  [field: string]: unknown;
}

export interface Container {
  name: string;
  image?: string;
  restartPolicy?: string;
  resources?: { requests?: Record<string, Quantity>; limits?: Record<string, Quantity> };
  securityContext?: SecurityContext;
  volumeMounts?: { name: string; mountPath: string; subPath?: string; readOnly?: boolean }[];
  env?: { name: string; value?: string; valueFrom?: unknown }[];
  [field: string]: unknown;
}

export interface PodSpec {
  containers: Container[];
  initContainers?: Container[];
  volumes?: { name: string; [source: string]: unknown }[];
  securityContext?: SecurityContext;
  schedulingGates?: { name: string }[];
  terminationGracePeriodSeconds?: number;
  nodeName?: string;
  [field: string]: unknown;
}

export interface Terminated {
  exitCode: number;
  reason?: string;
  message?: string;
}

export interface ContainerStatus {
  name: string;
  imageID?: string;
  state?: { waiting?: { reason?: string; message?: string }; running?: object; terminated?: Terminated };
}

export interface PodCondition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

export interface Pod {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
  spec: PodSpec;
  status?: {
    phase?: string;
    reason?: string;
    message?: string;
    podIP?: string;
    conditions?: PodCondition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export function statusOf(pod: Pod, container: string | undefined): ContainerStatus | undefined {
  return pod.status?.containerStatuses?.find(({ name }) => name === container);
}

export function conditionOf(pod: Pod, type: string): PodCondition | undefined {
  return pod.status?.conditions?.find((condition) => condition.type === type);
}

export function isTerminal(pod: Pod): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}

/** Whether a pod that is being deleted only lingers: for another's finalizer, or since its node is lost. */
export function countsAsGone(pod: Pod, now: number): boolean {
  const deadline = pod.metadata.deletionTimestamp;
  const finalizing = isTerminal(pod) && Boolean(pod.metadata.finalizers?.length);
  return deadline !== undefined && (finalizing || now > Date.parse(deadline) + 15_000);
}
