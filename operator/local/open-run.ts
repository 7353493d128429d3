import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inspect } from '../../trial-runner/runner/manifest.ts';
import { ADDED_ANNOTATION, withAddedTrials } from '../api/added-trials.ts';
import { type Experiment, initialIterationsOf } from '../api/experiment.ts';
import { GROUP } from '../api/names.ts';
import { RETRY_ANNOTATION, withRetryOffset } from '../api/retry-requests.ts';
import { changesOnlyTtl, fingerprint } from '../api/rules/change.ts';
import { traitsOf } from '../api/scheduler.ts';
import { spaceStatusOf } from '../api/space-status.ts';
import type { Spec } from '../api/spec.ts';
import { validateChange } from '../api/validate.ts';
import { EXPERIMENT_FILE, JOURNAL_FILE, type Run, readRun } from './folder.ts';
import { RunRefused } from './run-refused.ts';

/** The folder in which the run's trainable was last started, for `tunelet resume`. */
export const LAUNCH_ANNOTATION = `${GROUP}/launch-folder`;

/** The Experiment to store and run: a new one, or the stored one with the changes that `wanted` has. */
export function experimentToRun(
  dir: string,
  stored: Experiment | undefined,
  wanted: Experiment,
  cwd: string,
): Experiment {
  const experiment = stored ? resumed(dir, stored, wanted) : created(dir, wanted);
  const { metadata } = experiment;
  // `tunelet resume` gives the stored annotations as the wanted ones, and their requests are older.
  const { [RETRY_ANNOTATION]: _, [ADDED_ANNOTATION]: __, ...given } = wanted.metadata.annotations ?? {};
  return {
    ...experiment,
    metadata: {
      ...metadata,
      annotations: { ...metadata.annotations, ...given, [LAUNCH_ANNOTATION]: cwd },
    },
  };
}

function created(dir: string, experiment: Experiment): Experiment {
  const taken = readdirSync(dir).find((name) => [JOURNAL_FILE, 'trials', 'shared', 'model'].includes(name));
  if (taken) {
    throw new RunRefused(
      `${dir} has no ${EXPERIMENT_FILE}, but has a "${taken}" that a run would overwrite. Choose another folder.`,
    );
  }
  requireLoadableCheckpoint(experiment.spec);
  const metadata = {
    namespace: 'default',
    ...experiment.metadata,
    uid: randomUUID(),
    generation: 1,
    creationTimestamp: new Date().toISOString(),
  };
  return { ...experiment, metadata, status: undefined };
}

/** `checkpoints.from` cannot change once the run is stored, so a wrong path is refused before that. */
function requireLoadableCheckpoint({ checkpoints: { from }, prepare }: Spec): void {
  // `prepare` may be what fetches it.
  if (from === undefined || prepare) return;
  const seen = inspect(from);
  if (seen.state !== 'valid') throw new RunRefused(`spec.checkpoints.from: ${from} cannot be loaded: ${seen.problem}.`);
}

export interface Edit {
  spec: Spec;
  annotations?: Record<string, string>;
}

/** With what only the spec before an edit can say. */
function completedStatus(stored: Experiment): Experiment['status'] {
  const { status } = stored;
  return status && { ...status, initialIterations: initialIterationsOf(stored), space: spaceStatusOf(stored) };
}

/** A new generation is what makes the engine resume a finished experiment. */
export function edited(stored: Experiment, { spec, annotations }: Edit): Experiment {
  const metadata = { ...stored.metadata, annotations, generation: (stored.metadata.generation ?? 1) + 1 };
  return { ...stored, metadata, spec, status: completedStatus(stored) };
}

/** The file's spec as the next one of the stored run. Throws if it is another experiment's. */
export function nextSpec(dir: string, stored: Experiment, wanted: Experiment): Spec {
  const [{ metadata }, { name }] = [stored, wanted.metadata];
  const spec = withAddedTrials(wanted.spec, stored);
  const errors = validateChange(stored.spec, spec);
  if (name !== metadata.name) errors.unshift(`metadata.name: is ${name}, but the folder has a run of ${metadata.name}`);
  if (errors.length > 0) {
    const lines = errors.map((error) => `  ${error}`).join('\n');
    throw new RunRefused(`${dir} has a run of a different experiment. Choose another folder, or undo this:\n${lines}`);
  }
  return spec;
}

function resumed(dir: string, stored: Experiment, wanted: Experiment): Experiment {
  const [{ metadata }, status] = [stored, completedStatus(stored)];
  const spec = nextSpec(dir, stored, wanted);
  const isEdited = fingerprint(spec) !== fingerprint(stored.spec) && !changesOnlyTtl(stored.spec, spec);
  const generation = (metadata.generation ?? 1) + (status?.phase === 'Succeeded' && !isEdited ? 0 : 1);
  // Whoever runs a failed experiment again has usually fixed its code. After `tunelet retry`, only what it named runs.
  const retriesAll = status?.phase === 'Failed' && status.observedGeneration === metadata.generation;
  // A file with a lower counter takes no request back.
  const lowered = Math.max(0, (stored.spec.retryFailed ?? 0) - (spec.retryFailed ?? 0));
  const annotations = withRetryOffset(metadata.annotations, 'all', lowered + Number(retriesAll));
  return {
    ...stored,
    metadata: { ...metadata, annotations, generation },
    spec,
    // The time since the last write was not spent running, so `elapsedAt` goes.
    status: status && { ...status, elapsedAt: undefined },
  };
}

/** The experiments to warm-start from or to replay. Each is the folder of that name beside this run's. */
export function readEarlierRuns(dir: string, spec: Spec): Run[] {
  const replayed = traitsOf(spec.scheduler).replays?.experiment;
  const wanted = [
    ...(spec.search.warmStart ?? []).map((name) => ({ name, field: 'spec.search.warmStart' })),
    ...(replayed ? [{ name: replayed, field: 'spec.scheduler.replay.experiment' }] : []),
  ];
  return wanted.map(({ name, field }) => {
    const folder = join(dirname(dir), name);
    const run = readRun(folder);
    if (run?.experiment.metadata.name !== name) throw new RunRefused(`${field}: ${folder} has no run of ${name}.`);
    return run;
  });
}
