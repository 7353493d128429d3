import { childName, GROUP } from '../../api/names.ts';
import { KUEUE } from '../../api/rules/pods.ts';
import type { Pod } from '../kube/pod.ts';

/** The chart's NetworkPolicy selects by this label. Its value is the worker's name. */
const GROUP_LABEL = `${GROUP}/group`;
const RANK_LABEL = `${GROUP}/rank`;
const SIZE_ANNOTATION = `${GROUP}/group-size`;

/** A pod's place in a worker of several pods. */
export interface Membership {
  worker: string;
  rank: number;
  size: number;
}

/** Rank 0 has the worker's own name, so a Trial's `status.worker` always names a pod. */
export const podNameOf = (worker: string, rank: number): string =>
  rank === 0 ? worker : childName(worker, `rank-${rank}`);

export const isQueued = ({ metadata }: Pod): boolean => metadata.labels?.[KUEUE.queue] !== undefined;

export function asMember(pod: Pod, { worker, rank, size }: Membership): Pod {
  const queued = isQueued(pod);
  const labels = { [GROUP_LABEL]: worker, [RANK_LABEL]: `${rank}`, ...(queued && { [KUEUE.group]: worker }) };
  // Unless told otherwise, Kueue keeps a failed group's quota for pods that replace the failed ones.
  const forKueue = queued && { [KUEUE.count]: `${size}`, [KUEUE.retriable]: 'false' };
  const annotations = { ...pod.metadata.annotations, [SIZE_ANNOTATION]: `${size}`, ...forKueue };
  return { ...pod, metadata: { ...pod.metadata, labels: { ...pod.metadata.labels, ...labels }, annotations } };
}

/** Undefined for a pod that is a worker by itself. */
export function membershipOf({ metadata: { labels, annotations } }: Pod): Membership | undefined {
  const worker = labels?.[GROUP_LABEL];
  const [rank, size] = [Number(labels?.[RANK_LABEL]), Number(annotations?.[SIZE_ANNOTATION])];
  return worker && Number.isInteger(rank) && rank >= 0 && rank < size ? { worker, rank, size } : undefined;
}
