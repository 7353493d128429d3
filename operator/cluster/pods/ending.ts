import type { Report } from '../../../trial-runner/protocol/notices.ts';
import { terminationMessageSchema } from '../../../trial-runner/protocol/pod.ts';
import type { Cause } from '../../engine/contract.ts';
import { type Container, conditionOf, isTerminal, type Pod, statusOf, type Terminated } from '../kube/pod.ts';
import { because, type Reason } from '../reasons.ts';
import { SIDECAR, trainableOf } from './template.ts';
import { isImageProblem } from './waiting.ts';
import { SIDECAR_ANNOTATION } from './worker-pod.ts';

export interface Ending {
  cause: Cause;
  /** The pod is to blame, so a retry is used. */
  crash: boolean;
}

const DISRUPTIONS: [RegExp, Reason][] = [
  [/Preempt/, 'Preempted'],
  [/DeletionByPodGC|DeletionByTaintManager|NodeLost|Shutdown|^Terminated$/, 'NodeLost'],
];

const innocent = (reason: Reason, message: string): Ending => ({ cause: because(reason, message), crash: false });
const guilty = (reason: Reason, message: string): Ending => ({ cause: because(reason, message), crash: true });

function trainableEnd(pod: Pod): Terminated | undefined {
  return statusOf(pod, trainableOf(pod.spec)?.name)?.state?.terminated;
}

export function sidecarEnd(pod: Pod): Terminated | undefined {
  return statusOf(pod, SIDECAR)?.state?.terminated;
}

/** A sidecar whose trainable cannot start would answer too, but the pod is no use until both have. */
export function hasStarted(pod: Pod): boolean {
  return [SIDECAR, trainableOf(pod.spec)?.name ?? SIDECAR].every((name) => {
    const state = statusOf(pod, name)?.state;
    return state?.running ?? state?.terminated;
  });
}

/** The kubelet went on to the trainable although the sidecar, which brings its launcher, had not started. */
function missedLauncher(pod: Pod): boolean {
  const end = trainableEnd(pod);
  return end?.reason === 'StartError' && /launcher.*no such file/s.test(end.message ?? '');
}

/**
 * - `over`: it will run nothing more.
 * - `closing`: one of its two containers has ended, and the other is saving what it can.
 * - `alive`: also while the sidecar cannot start, since a new pod would fare no better.
 */
export function stageOf(pod: Pod, sidecarImage: string): 'alive' | 'closing' | 'over' {
  if (isTerminal(pod)) return 'over';
  if (sidecarEnd(pod)) return statusOf(pod, trainableOf(pod.spec)?.name)?.state?.running ? 'closing' : 'over';
  const { running, waiting } = statusOf(pod, SIDECAR)?.state ?? {};
  if (running) return missedLauncher(pod) ? 'over' : trainableEnd(pod) ? 'closing' : 'alive';
  const superseded = pod.metadata.annotations?.[SIDECAR_ANNOTATION] !== sidecarImage;
  return isImageProblem(waiting?.reason) && superseded ? 'over' : 'alive';
}

/** The first rule that holds decides. What was done to the pod comes before how its containers took it. */
export function endingOf(pod: Pod): Ending {
  return (
    disruption(pod) ??
    outOfMemory(pod) ??
    podFailure(pod) ??
    containerFailure(pod) ??
    innocent('Finished', `pod ${pod.metadata.name} has ended`)
  );
}

function disruption(pod: Pod): Ending | undefined {
  const target = [conditionOf(pod, 'DisruptionTarget'), conditionOf(pod, 'TerminationTarget')].find(
    (condition) => condition?.status === 'True',
  );
  if (target) {
    const reason = DISRUPTIONS.find(([pattern]) => pattern.test(`${target.reason} ${target.message}`))?.[1];
    return innocent(reason ?? 'Evicted', `pod ${pod.metadata.name}: ${target.message ?? target.reason}`);
  }
  return pod.metadata.deletionTimestamp ? innocent('PodDeleted', `pod ${pod.metadata.name} was deleted`) : undefined;
}

function outOfMemory(pod: Pod): Ending | undefined {
  const killed = (container: Container | undefined): boolean =>
    statusOf(pod, container?.name)?.state?.terminated?.reason === 'OOMKilled';
  const victim = [trainableOf(pod.spec), pod.spec.containers.find(({ name }) => name === SIDECAR)].find(killed);
  if (!victim) return undefined;
  const limit = victim.resources?.limits?.memory;
  const where = victim.name === SIDECAR ? "the chart's values for the sidecar" : 'spec.template';
  return guilty(
    'OutOfMemory',
    limit
      ? `container ${victim.name} was killed at its memory limit of ${limit}; raise it in ${where}`
      : `container ${victim.name} has no memory limit, and its node ran out; request memory in ${where}`,
  );
}

function podFailure(pod: Pod): Ending | undefined {
  const { phase, reason, message = reason } = pod.status ?? {};
  if (phase !== 'Failed' || !reason) return undefined;
  const account = `pod ${pod.metadata.name}: ${message}`;
  // An eviction for the node's sake has a DisruptionTarget. One without is for the pod's own limits.
  if (reason === 'Evicted' || reason === 'DeadlineExceeded') return guilty('PodLimitExceeded', account);
  return innocent(DISRUPTIONS.find(([pattern]) => pattern.test(reason))?.[1] ?? 'NodeRejected', account);
}

function containerFailure(pod: Pod): Ending | undefined {
  const ran = pod.status?.containerStatuses?.some(({ state }) => state?.running ?? state?.terminated);
  for (const { name, state } of ran ? [] : (pod.status?.initContainerStatuses ?? [])) {
    if (state?.terminated?.exitCode) return guilty('InitContainerFailed', exitWords(name, state.terminated));
  }
  const [sidecar, trainable] = [sidecarEnd(pod), trainableEnd(pod)];
  if ([sidecar, trainable].some((end) => end?.reason === 'ContainerStatusUnknown' || end?.reason === 'Unknown')) {
    return innocent('NodeLost', `the node of pod ${pod.metadata.name} lost its containers`);
  }
  if (sidecar?.exitCode) return guilty('SidecarExited', exitWords(SIDECAR, sidecar));
  if (missedLauncher(pod) || statusOf(pod, SIDECAR)?.state?.waiting) {
    return innocent('SidecarLate', `the sidecar of pod ${pod.metadata.name} could not start at first`);
  }
  const name = trainableOf(pod.spec)?.name ?? '';
  return trainable?.exitCode ? guilty('ContainerExited', exitWords(name, trainable)) : undefined;
}

function exitWords(container: string, end: Terminated): string {
  const what = end.reason === 'StartError' ? 'could not start' : `exited with code ${end.exitCode}`;
  const said = end.message && !end.message.startsWith('{"version"') ? `: ${end.message.trim()}` : '';
  return `container ${container} ${what}${said}`;
}

/** The outcomes in the sidecar's termination message, which after a crash holds the end of its log instead. */
export function farewellOf(pod: Pod): Report[] {
  try {
    return terminationMessageSchema.parse(JSON.parse(sidecarEnd(pod)?.message ?? '')).reports;
  } catch {
    return [];
  }
}

/** A sidecar knows only that it was told to end. The pod says by whom. */
export function explain(report: Report, pod: Pod): Report {
  const cause = report.outcome?.reason === 'Terminated' ? disruption(pod)?.cause : undefined;
  return cause ? { ...report, outcome: { kind: 'Disrupted', ...cause } } : report;
}
