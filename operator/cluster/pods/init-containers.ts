import type { V1ContainerStatus } from '@kubernetes/client-node';
import { because, type Cause } from '../../../reasons/table.ts';
import type { AsJson, Pod } from '../kube/pod.ts';

// The template's init containers. One with `restartPolicy: Always` is a native sidecar: the kubelet starts it again
// for ever, and waits only for its startup probe.

/** Most init containers end sooner, and those should not make the experiment look stalled. */
const USUAL_SECONDS = 30;
/** A native sidecar that has run this long since its last crash has recovered. */
const RECOVERED_SECONDS = 60;

type Status = AsJson<V1ContainerStatus>;

const secondsRunning = ({ state }: Status, now: number): number =>
  state?.running?.startedAt ? (now - Date.parse(state.running.startedAt)) / 1000 : 0;

const logCommand = ({ metadata }: Pod, { name }: Status): string => `kubectl logs ${metadata.name} -c ${name}`;

export function isNativeSidecar(pod: Pod, container: string): boolean {
  return pod.spec.initContainers?.find(({ name }) => name === container)?.restartPolicy === 'Always';
}

/** The message has no count and no time, so that it stays the same from one crash to the next. */
export function crashingSidecar(
  pod: Pod,
  now: number,
): { reason: 'NativeSidecarCrashing'; message: string } | undefined {
  for (const status of pod.status?.initContainerStatuses ?? []) {
    const end = status.state?.terminated ?? status.lastState?.terminated;
    const hasRecovered = status.started && secondsRunning(status, now) >= RECOVERED_SECONDS;
    // The kubelet also ends it when the pod ends, so only a restart shows a crash.
    const restarts = status.restartCount > 0 || status.state?.waiting?.reason === 'CrashLoopBackOff';
    if (!end || !restarts || hasRecovered || !isNativeSidecar(pod, status.name)) continue;
    const how = end.reason === 'OOMKilled' ? 'is killed for using too much memory' : `exits with code ${end.exitCode}`;
    const detail = end.message ? ` (${end.message.trim().slice(-500)})` : '';
    const message = `the native sidecar ${status.name} ${how}${detail}; see ${logCommand(pod, status)} --previous`;
    return because('NativeSidecarCrashing', message);
  }
  return undefined;
}

/** Why the init containers keep the pod's own containers from starting. */
export function initCause(pod: Pod, now: number): Cause<'stall'> | undefined {
  if (pod.status?.containerStatuses?.some(({ state }) => state?.running ?? state?.terminated)) return undefined;
  const crash = crashingSidecar(pod, now);
  if (crash) return crash;
  for (const status of pod.status?.initContainerStatuses ?? []) {
    const isSidecar = isNativeSidecar(pod, status.name);
    if (secondsRunning(status, now) < USUAL_SECONDS || (isSidecar && status.started)) continue;
    const what = isSidecar
      ? `the native sidecar ${status.name} has not passed its startup probe`
      : `the init container ${status.name} has not ended`;
    return because(
      'InitContainerWaiting',
      `${what} since ${status.state?.running?.startedAt}; see ${logCommand(pod, status)}`,
    );
  }
  return undefined;
}
