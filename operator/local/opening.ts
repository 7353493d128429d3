import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { inspect } from '../../trial-runner/runner/manifest.ts';
import type { Experiment } from '../api/experiment.ts';
import { GROUP } from '../api/names.ts';
import type { Spec } from '../api/spec.ts';
import type { Trial } from '../api/trial.ts';
import { validateChange } from '../api/validate.ts';
import { EXPERIMENT_FILE, JOURNAL_FILE, type Run, readRun } from './folder.ts';
import { RunRefused } from './run-error.ts';

/** The folder in which the run's trainable was last started, for `tunelet resume`. */
export const LAUNCH_ANNOTATION = `${GROUP}/launch-folder`;

/** The run that `experiment` makes of the folder: a new one, or the stored one with the file's changes. */
export function openRun(dir: string, experiment: Experiment, cwd: string): Run {
  const stored = readRun(dir);
  const run = stored ? resume(dir, stored, experiment) : begin(dir, experiment);
  const { metadata } = run.experiment;
  metadata.annotations = { ...metadata.annotations, [LAUNCH_ANNOTATION]: cwd };
  return run;
}

function begin(dir: string, experiment: Experiment): Run {
  const taken = readdirSync(dir).find((name) => [JOURNAL_FILE, 'trials', 'shared', 'model'].includes(name));
  if (taken) {
    throw new RunRefused(
      `${dir} holds no ${EXPERIMENT_FILE}, but has a "${taken}" that a run would write over. Choose another folder.`,
    );
  }
  requireStartingPoint(experiment.spec);
  const metadata = {
    namespace: 'default',
    ...experiment.metadata,
    uid: randomUUID(),
    generation: 1,
    creationTimestamp: new Date().toISOString(),
  };
  return { experiment: { ...experiment, metadata, status: undefined }, trials: [] };
}

/** The field cannot change once the folder holds the run, so a wrong path is refused before that. */
function requireStartingPoint({ checkpoints: { from }, prepare }: Spec): void {
  // `prepare` may be what fetches it.
  if (from === undefined || prepare) return;
  const seen = inspect(from);
  if (seen.state !== 'sound') throw new RunRefused(`spec.checkpoints.from: ${from} cannot be loaded: ${seen.fault}.`);
}

function resume(dir: string, stored: Run, { metadata: { name }, spec }: Experiment): Run {
  const { metadata, status } = stored.experiment;
  const errors = validateChange(stored.experiment.spec, spec);
  if (name !== metadata.name) errors.unshift(`metadata.name: is ${name}, and the folder holds ${metadata.name}`);
  if (errors.length > 0) {
    const lines = errors.map((error) => `  ${error}`).join('\n');
    throw new RunRefused(
      `${dir} holds a run of a different experiment. Choose another folder, or undo this:\n${lines}`,
    );
  }
  const done = status?.phase === 'Succeeded' && JSON.stringify(spec) === JSON.stringify(stored.experiment.spec);
  const generation = (metadata.generation ?? 1) + (done ? 0 : 1);
  return {
    // The time since the last write was not spent running.
    experiment: {
      ...stored.experiment,
      metadata: { ...metadata, generation },
      spec,
      status: status && { ...status, elapsedAt: undefined },
    },
    trials: status?.phase === 'Failed' ? stored.trials.map(tryAgain) : stored.trials,
  };
}

/** Whoever runs a failed experiment again has usually mended its code. */
function tryAgain(trial: Trial): Trial {
  const { spec, status } = trial;
  if (status?.phase !== 'Failed') return trial;
  // Training that never gave a value has to be done again, and judged again.
  const kept =
    status.reason === 'ObjectiveMissing' ? { phase: status.phase, attempt: status.attempt, iteration: 0 } : status;
  return { ...trial, spec: { ...spec, attempt: spec.attempt + 1 }, status: { ...kept, failures: undefined } };
}

/** Locally, another experiment is the folder of that name beside this run's. */
export function readSources(dir: string, spec: Spec): Run[] {
  const replayed = spec.scheduler?.replay?.experiment;
  const wanted = [
    ...(spec.search.warmStart ?? []).map((name) => ({ name, field: 'spec.search.warmStart' })),
    ...(replayed ? [{ name: replayed, field: 'spec.scheduler.replay.experiment' }] : []),
  ];
  return wanted.map(({ name, field }) => {
    const folder = join(dirname(dir), name);
    const run = readRun(folder);
    if (run?.experiment.metadata.name !== name) throw new RunRefused(`${field}: ${folder} holds no run of ${name}.`);
    return run;
  });
}
