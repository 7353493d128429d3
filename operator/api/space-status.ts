import type { Experiment, ExperimentStatus } from './experiment.ts';
import { initialPoints } from './initial-points.ts';
import { shortHash } from './names.ts';
import { fingerprint } from './rules/change.ts';
import type { Spec } from './spec.ts';

export type SpaceStatus = NonNullable<ExperimentStatus['space']>;

export const spaceHashOf = ({ parameters, search }: Spec): string =>
  shortHash(fingerprint([parameters, search.initial ?? []]), 10);

/**
 * A status that lacks it gets it from the spec that it describes. Undefined if that spec has been edited since, so a
 * local run stores this before it applies an edit.
 */
export function spaceStatusOf({ metadata, spec, status }: Experiment): SpaceStatus | undefined {
  if (status?.space) return status.space;
  if (status?.created && status.observedGeneration !== (metadata.generation ?? 1)) return undefined;
  const { initial = [] } = spec.search;
  const waiting = new Set(initialPoints(spec).slice(status?.created ?? 0));
  const started = initial.findIndex((point) => waiting.has(point));
  return { hash: spaceHashOf(spec), accepted: initial.length, started: started < 0 ? initial.length : started };
}

/** So many entries of `search.initial` were valid when they were added. They may lie outside a space that has shrunk. */
export function acceptedInitial({ status }: Pick<Experiment, 'status'>): number {
  return status?.space?.accepted ?? status?.created ?? 0;
}
