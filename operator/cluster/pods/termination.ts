import { because, type Cause, type Reason } from '../../../reasons/table.ts';
import type { Report } from '../../../trial-runner/protocol/notices.ts';
import { terminationMessageSchema } from '../../../trial-runner/protocol/pod.ts';
import { type Container, conditionOf, isTerminal, type Pod, statusOf, type Terminated } from '../kube/pod.ts';
import { SIDECAR, trainableOf } from './template.ts';
import { isImageProblem } from './waiting.ts';
import { SIDECAR_ANNOTATION } from './worker-pod.ts';

export interface Termination {
  cause: Cause;
  /** A failure of the pod itself, which uses a retry. Otherwise it is a disruption. */
  crash: boolean;
}

const DISRUPTIONS: [RegExp, Reason<'disruption'>][] = [
  [/Preempt/, 'Preempted'],
  [/DeletionByPodGC|DeletionByTaintManager|NodeLost|Shutdown|^Terminated$/, 'NodeLost'],
];

const disruption = (reason: Reason<'disruption'>, message: string): Termination => ({
  cause: because(reason, message),
  crash: false,
});
const failure = (reason: Reason<'crash'>, message: string): Termination => ({
  cause: because(reason, message),
  crash: true,
});

function trainableExit(pod: Pod): Terminated | undefined {
  return statusOf(pod, trainableOf(pod.spec)?.name)?.state?.terminated;
}

export function sidecarExit(pod: Pod): Terminated | undefined {
  return statusOf(pod, SIDECAR)?.state?.terminated;
}

/** Both containers have started. The sidecar alone would answer too, but could run nothing. */
export function hasStarted(pod: Pod): boolean {
  return [SIDECAR, trainableOf(pod.spec)?.name ?? SIDECAR].every((name) => {
    const state = statusOf(pod, name)?.state;
    return state?.running ?? state?.terminated;
  });
}

/** The kubelet started the trainable before the sidecar had copied the launcher. */
function missedLauncher(pod: Pod): boolean {
  const end = trainableExit(pod);
  return end?.reason === 'StartError' && /launcher.*no such file/s.test(end.message ?? '');
}

/**
 * - `terminated`: it will run nothing more.
 * - `stopping`: one of its two containers has ended, and the other is saving what it can.
 * - `active`: also while the sidecar cannot start, since a new pod would have the same problem.
 */
export function stageOf(pod: Pod, sidecarImage: string): 'active' | 'stopping' | 'terminated' {
  if (isTerminal(pod)) return 'terminated';
  if (sidecarExit(pod)) return statusOf(pod, trainableOf(pod.spec)?.name)?.state?.running ? 'stopping' : 'terminated';
  const { running, waiting } = statusOf(pod, SIDECAR)?.state ?? {};
  if (running) return missedLauncher(pod) ? 'terminated' : trainableExit(pod) ? 'stopping' : 'active';
  const superseded = pod.metadata.annotations?.[SIDECAR_ANNOTATION] !== sidecarImage;
  return isImageProblem(waiting?.reason) && superseded ? 'terminated' : 'active';
}

/** Why a pod terminated. The first matching rule decides: an eviction or a deletion explains its containers' exit codes. */
export function terminationOf(pod: Pod): Termination {
  return (
    externalDisruption(pod) ??
    outOfMemory(pod) ??
    podFailure(pod) ??
    containerFailure(pod) ??
    disruption('Finished', `pod ${pod.metadata.name} has ended`)
  );
}

function externalDisruption(pod: Pod): Termination | undefined {
  const target = [conditionOf(pod, 'DisruptionTarget'), conditionOf(pod, 'TerminationTarget')].find(
    (condition) => condition?.status === 'True',
  );
  if (target) {
    const reason = DISRUPTIONS.find(([pattern]) => pattern.test(`${target.reason} ${target.message}`))?.[1];
    return disruption(reason ?? 'Evicted', `pod ${pod.metadata.name}: ${target.message ?? target.reason}`);
  }
  return pod.metadata.deletionTimestamp ? disruption('PodDeleted', `pod ${pod.metadata.name} was deleted`) : undefined;
}

function outOfMemory(pod: Pod): Termination | undefined {
  const killed = (container: Container | undefined): boolean =>
    statusOf(pod, container?.name)?.state?.terminated?.reason === 'OOMKilled';
  const container = [trainableOf(pod.spec), pod.spec.containers.find(({ name }) => name === SIDECAR)].find(killed);
  if (!container) return undefined;
  const limit = container.resources?.limits?.memory;
  const where = container.name === SIDECAR ? 'spec.workers.sidecar.resources' : 'spec.template';
  return failure(
    'OutOfMemory',
    limit
      ? `container ${container.name} was killed at its memory limit of ${limit}; raise it in ${where}`
      : `container ${container.name} has no memory limit, and its node ran out; request memory in ${where}`,
  );
}

function podFailure(pod: Pod): Termination | undefined {
  const { phase, reason, message = reason } = pod.status ?? {};
  if (phase !== 'Failed' || !reason) return undefined;
  const description = `pod ${pod.metadata.name}: ${message}`;
  // An eviction for node pressure has a DisruptionTarget. Without one, the pod exceeded its own limits.
  if (reason === 'Evicted' || reason === 'DeadlineExceeded') return failure('PodLimitExceeded', description);
  return disruption(DISRUPTIONS.find(([pattern]) => pattern.test(reason))?.[1] ?? 'NodeRejected', description);
}

function containerFailure(pod: Pod): Termination | undefined {
  const ran = pod.status?.containerStatuses?.some(({ state }) => state?.running ?? state?.terminated);
  for (const { name, state } of ran ? [] : (pod.status?.initContainerStatuses ?? [])) {
    if (state?.terminated?.exitCode) return failure('InitContainerFailed', exitMessage(name, state.terminated));
  }
  const [sidecar, trainable] = [sidecarExit(pod), trainableExit(pod)];
  if ([sidecar, trainable].some((end) => end?.reason === 'ContainerStatusUnknown' || end?.reason === 'Unknown')) {
    return disruption('NodeLost', `the node of pod ${pod.metadata.name} lost its containers`);
  }
  if (sidecar?.exitCode) return failure('SidecarExited', exitMessage(SIDECAR, sidecar));
  if (missedLauncher(pod) || statusOf(pod, SIDECAR)?.state?.waiting) {
    return disruption('SidecarLate', `the sidecar of pod ${pod.metadata.name} could not start at first`);
  }
  const name = trainableOf(pod.spec)?.name ?? '';
  return trainable?.exitCode ? failure('ContainerExited', exitMessage(name, trainable)) : undefined;
}

function exitMessage(container: string, end: Terminated): string {
  const what = end.reason === 'StartError' ? 'could not start' : `exited with code ${end.exitCode}`;
  const output = end.message && !end.message.startsWith('{"version"') ? `: ${end.message.trim()}` : '';
  return `container ${container} ${what}${output}`;
}

/** The outcomes in the sidecar's termination message, or none if it crashed: then the message is the end of its log. */
export function finalReportsOf(pod: Pod): Report[] {
  try {
    return terminationMessageSchema.parse(JSON.parse(sidecarExit(pod)?.message ?? '')).reports;
  } catch {
    return [];
  }
}

/** A sidecar knows only that it got SIGTERM. The pod's status says why. */
export function withDisruptionCause(report: Report, pod: Pod): Report {
  const cause = report.outcome?.reason === 'Terminated' ? externalDisruption(pod)?.cause : undefined;
  return cause ? { ...report, outcome: { kind: 'Disrupted', ...cause } } : report;
}
