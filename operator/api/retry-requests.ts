import type { Metadata } from './metadata.ts';
import { GROUP } from './names.ts';

// Each trial has a count of the requests to run it again. A failure stores that count, and the trial runs again when
// the count is higher. So a request is acted on once, whenever the operator restarts.

/**
 * What is added to `spec.retryFailed`, for all trials and for single ones by number, as in `all=-1,7=1`. It narrows a
 * raise to one trial. A local run keeps its requests here, since its spec comes from the user's file.
 */
export const RETRY_ANNOTATION = `${GROUP}/retry-offsets`;

type Annotations = Metadata['annotations'];
export type RetryOffsets = ReadonlyMap<string, number>;

export function retryOffsetsOf(annotations: Annotations): RetryOffsets {
  const entries = (annotations?.[RETRY_ANNOTATION] ?? '').matchAll(/\b(all|\d+)=(-?\d{1,10})\b/g);
  return new Map(entries.map(([, key = '', offset]) => [key, Number(offset)]));
}

export function retryRequestsFor(trial: number, retryFailed: number | undefined, offsets: RetryOffsets): number {
  return (retryFailed ?? 0) + (offsets.get('all') ?? 0) + (offsets.get(String(trial)) ?? 0);
}

export function withRetryOffset(annotations: Annotations, trial: number | 'all', change: number): Annotations {
  if (change === 0) return annotations;
  const offsets = new Map(retryOffsetsOf(annotations));
  offsets.set(String(trial), (offsets.get(String(trial)) ?? 0) + change);
  return { ...annotations, [RETRY_ANNOTATION]: [...offsets].map((entry) => entry.join('=')).join(',') };
}
