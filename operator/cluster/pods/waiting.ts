import type { CoreV1Event } from '@kubernetes/client-node';
import { because, type Cause, type Reason } from '../../../reasons/table.ts';
import { hasCode, isTransient, messageOf } from '../kube/api-error.ts';
import { type AsJson, conditionOf, type Pod } from '../kube/pod.ts';
import { avoidedNodes } from '../nodes/avoidance.ts';
import { initCause, isNativeSidecar } from './init-containers.ts';

// Why a pod is not running yet. Kubernetes gives most causes only as text, so they are recognised by that text.

export type PodEvent = AsJson<CoreV1Event>;

const IMAGE_REASONS = /^(ErrImage|ImagePull|ImageInspect|InvalidImageName|RegistryUnavailable|SignatureValidation)/;
const MISSING: [RegExp, Reason<'stall'>][] = [
  [/secrets? "[^"]*" not found|key \S+ in Secret|non-existent secret key/, 'SecretMissing'],
  [/configmaps? "[^"]*" not found|key \S+ in ConfigMap|non-existent config key/, 'ConfigMapMissing'],
  [/persistentvolumeclaims? "[^"]*" (not found|is being deleted)/, 'ClaimMissing'],
  [/unbound immediate PersistentVolumeClaims/, 'ClaimUnbound'],
];
const EVENT_REASONS: Record<string, Reason<'stall'>> = {
  FailedMount: 'MountFailed',
  FailedAttachVolume: 'MountFailed',
  FailedMapVolume: 'MountFailed',
  FailedCreatePodSandBox: 'ContainerNotCreated',
};
const PROGRESS_EVENTS = ['Pulling', 'Pulled', 'Created', 'Started', 'SuccessfulAttachVolume'];

function classify(message: string, otherwise: Reason<'stall'>): Cause<'stall'> {
  return because(MISSING.find(([pattern]) => pattern.test(message))?.[1] ?? otherwise, message);
}

export function isImageProblem(reason: string | undefined): boolean {
  return IMAGE_REASONS.test(reason ?? '');
}

export function waitingCause(pod: Pod, now = Date.now()): Cause<'stall'> | undefined {
  const gates = pod.spec.schedulingGates?.map(({ name }) => name) ?? [];
  if (gates.length > 0) return because('Queued', `the pod waits at the scheduling gate ${gates.join(', ')}`);
  const scheduled = conditionOf(pod, 'PodScheduled');
  // After the last gate is lifted, this condition stays until the scheduler has tried the pod.
  if (scheduled?.reason === 'SchedulingGated') return undefined;
  if (scheduled?.status === 'False') {
    const avoided = avoidedNodes(pod).join(', ');
    const affinity = avoided && `${avoided} does not answer, so Tunelet's node affinity excludes it: `;
    return classify(affinity + (scheduled.message ?? 'no node fits the pod'), 'Unschedulable');
  }

  for (const { name, state } of [
    ...(pod.status?.initContainerStatuses ?? []),
    ...(pod.status?.containerStatuses ?? []),
  ]) {
    const { reason, message } = state?.waiting ?? {};
    if (!reason || reason === 'ContainerCreating' || reason === 'PodInitializing') continue;
    if (reason === 'CrashLoopBackOff' && isNativeSidecar(pod, name)) continue;
    const description = `container ${name}: ${message ?? reason}`;
    return isImageProblem(reason)
      ? because('ImageUnavailable', description)
      : classify(description, 'ContainerNotCreated');
  }
  return initCause(pod, now);
}

/** The pod has a node, but no network and no container yet. Only its Events say why. */
export function awaitsSandbox(pod: Pod): boolean {
  return Boolean(pod.spec.nodeName) && !pod.status?.podIP && waitingCause(pod) === undefined;
}

export function eventCause(events: PodEvent[]): Cause<'stall'> | undefined {
  const isProgress = (event: PodEvent): boolean => PROGRESS_EVENTS.includes(event.reason ?? '');
  const timeOf = (event: PodEvent): number => Date.parse(event.lastTimestamp ?? event.eventTime ?? '') || 0;
  const latest = events
    .filter((event) => isProgress(event) || Object.hasOwn(EVENT_REASONS, event.reason ?? ''))
    // A busy kubelet says this of objects that exist, and mounts them a moment later.
    .filter((event) => !/failed to sync \w+ cache/.test(event.message ?? ''))
    .toSorted((a, b) => timeOf(a) - timeOf(b) || Number(isProgress(a)) - Number(isProgress(b)))
    .at(-1);
  const reason = EVENT_REASONS[latest?.reason ?? ''];
  return reason && classify(latest?.message ?? reason, reason);
}

/** Why the API server did not create a pod. */
export function creationCause(error: unknown): Cause<'stall'> {
  const message = messageOf(error).replace(/^pods "[^"]*" is forbidden: /, '');
  if (hasCode(error, 403) && /(exceeded|failed) quota|unknown for quota/.test(message)) {
    return because('QuotaExceeded', message);
  }
  return because(isTransient(error) && !/webhook/.test(message) ? 'ApiUnavailable' : 'PodRefused', message);
}
