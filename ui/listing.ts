import { totalsOf } from '../analysis/text.ts';
import type { Experiment } from '../operator/api/experiment.ts';

/** One experiment, as `tunelet list` and the page's list show it. */
export interface ListRow {
  /** A name on the cluster, or a folder. */
  id: string;
  name: string;
  folder?: string;
  /** A local run whose process was killed is `Interrupted`. */
  phase: string;
  reason?: string;
  message?: string;
  finished: number;
  running: number;
  failed: number;
  planned?: number;
  /** The largest share that is used of any budget. */
  progress?: number;
  metric?: string;
  best?: number;
  seconds: number;
  gpuHours?: number;
  created?: string;
}

export interface Listing {
  rows: ListRow[];
  problems: string[];
}

export interface LocalState {
  isRunning: boolean;
}

export function phaseOf({ status }: Experiment, local?: LocalState): string {
  const phase = status?.phase ?? 'Pending';
  return local?.isRunning === false && (phase === 'Running' || phase === 'Pending') ? 'Interrupted' : phase;
}

export function gpuHoursOf({ status }: Experiment): number | undefined {
  return status?.used?.gpuHours ?? (status?.summary && status.summary.gpuSeconds / 3600);
}

export function rowOf(id: string, experiment: Experiment, local?: LocalState): ListRow {
  const { metadata, spec, status } = experiment;
  const { succeeded = 0, stopped = 0, failed = 0, running = 0 } = status?.trials ?? {};
  const finished = succeeded + stopped + failed;
  const shares = [
    finished / (status?.planned ?? Number.NaN),
    ...totalsOf(experiment).map(({ used, limit }) => used / limit),
  ].filter(Number.isFinite);
  return {
    id,
    name: metadata.name,
    folder: local && id,
    phase: phaseOf(experiment, local),
    reason: status?.reason,
    message: status?.message,
    finished,
    running,
    failed,
    planned: status?.planned,
    progress: shares.length > 0 ? Math.min(1, Math.max(...shares)) : undefined,
    metric: spec.objectives?.[0]?.metric,
    best: status?.best?.mean ?? status?.best?.value,
    seconds: status?.elapsedSeconds ?? 0,
    gpuHours: gpuHoursOf(experiment),
    created: metadata.creationTimestamp,
  };
}

export function progressText({ finished, planned, failed }: ListRow): string {
  return `${finished}${planned === undefined ? '' : `/${planned}`}${failed > 0 ? ` (${failed} failed)` : ''}`;
}

export const hoursText = ({ gpuHours }: { gpuHours?: number }): string =>
  gpuHours === undefined ? '' : String(Number(gpuHours.toPrecision(3)));
