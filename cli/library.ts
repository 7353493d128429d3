import { mkdirSync, mkdtempSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { rankTrials } from '../analysis/ranking.ts';
import type { Best, Experiment } from '../operator/api/experiment.ts';
import { API_VERSION } from '../operator/api/names.ts';
import type { SpecInput } from '../operator/api/spec.ts';
import type { Trial } from '../operator/api/trial.ts';
import { validateName, validateSpec } from '../operator/api/validate.ts';
import { runExperiment } from '../operator/local/run.ts';
import { invalidInput } from './files/input-error.ts';

export type { Best, Experiment, ExperimentStatus } from '../operator/api/experiment.ts';
export type { SpecInput as ExperimentSpec } from '../operator/api/spec.ts';
export type { Trial, TrialSpec, TrialStatus } from '../operator/api/trial.ts';
export type * from '../trial-runner/node/trainable.ts';

export interface TuneOptions {
  /** The experiment's name. Default `tune`. */
  name?: string;
  /** The run's folder, which resumes if it has a run. Default: a new one under `tunelet-runs`. */
  dir?: string;
  /** Where relative paths in `trainable` start. Default: the working directory. */
  cwd?: string;
  /** Aborting saves every trial, and resolves with the experiment `Suspended`. */
  signal?: AbortSignal;
  /** Called whenever a trial's state is stored. */
  onTrial?(trial: Trial): void;
}

export interface TuneResult {
  experiment: Experiment;
  /** Best first. */
  trials: Trial[];
  best: Best | undefined;
}

/** The experiment failed. `result` has its trials and its best result so far. */
export class TuneError extends Error {
  override readonly name = 'TuneError';
  readonly result: TuneResult;

  constructor(result: TuneResult) {
    super(result.experiment.status?.message);
    this.result = result;
  }
}

function newFolder(name: string): string {
  mkdirSync('tunelet-runs', { recursive: true });
  return mkdtempSync(join('tunelet-runs', `${name}-`));
}

/** Runs an experiment on this machine, as `tunelet run` does. */
export async function tune(spec: SpecInput, options: TuneOptions = {}): Promise<TuneResult> {
  const { name = 'tune', cwd = '.', signal, onTrial } = options;
  const validation = validateSpec(spec, 'local');
  const errors = [...validateName(name), ...(validation.ok ? [] : validation.errors)];
  if (!validation.ok || errors.length > 0) throw invalidInput('The experiment is not valid', errors);
  const folder = await runExperiment(
    { apiVersion: API_VERSION, kind: 'Experiment', metadata: { name }, spec: validation.spec },
    {
      dir: resolve(options.dir ?? newFolder(name)),
      cwd: resolve(cwd),
      signal,
      onTrialSaved: onTrial,
    },
  );
  const { experiment } = folder;
  const trials = [...folder.trials()];
  folder.close();
  const result = { experiment, trials: rankTrials(experiment, trials), best: experiment.status?.best };
  if (experiment.status?.phase === 'Failed') throw new TuneError(result);
  return result;
}
