import { logDir, sharedDir } from '../protocol/layout.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';

/** `defaults` apply only where the user has not set the variable. */
export interface Environment {
  env: Record<string, string>;
  defaults: Record<string, string>;
}

const THREAD_VARIABLES = [
  'OMP_NUM_THREADS',
  'MKL_NUM_THREADS',
  'OPENBLAS_NUM_THREADS',
  'NUMEXPR_NUM_THREADS',
  'TF_NUM_INTRAOP_THREADS',
  'TF_NUM_INTEROP_THREADS',
];

export function experimentVariables(settings: Settings): Record<string, string> {
  return { TUNELET_EXPERIMENT: settings.experiment.name, TUNELET_SHARED_DIR: sharedDir(settings.root) };
}

/** What a process starts with. It may be a spare or be reused, so nothing here belongs to one trial. */
export function processEnvironment(settings: Settings, cpus: number, gpus = 0): Environment {
  const env = {
    ...experimentVariables(settings),
    TUNELET_CPUS: String(cpus / settings.slots),
    ...(gpus > 0 && { TUNELET_GPUS: String(gpus / settings.slots) }),
  };
  if (settings.slots <= 1) return { env, defaults: {} };
  const threads = String(Math.max(1, Math.floor(cpus / settings.slots)));
  const shares = Object.fromEntries(THREAD_VARIABLES.map((name) => [name, threads]));
  // TensorFlow otherwise takes all of a GPU's memory for the first trial.
  return { env, defaults: { ...shares, TF_FORCE_GPU_ALLOW_GROWTH: 'true' } };
}

export function trialEnvironment(settings: Settings, assignment: Assignment, iteration: number): Environment {
  return {
    env: {
      TUNELET_TRIAL_ID: assignment.name,
      TUNELET_TRIAL_NUMBER: String(assignment.trial),
      TUNELET_ATTEMPT: String(assignment.attempt),
      TUNELET_SEED: String(assignment.seed),
      TUNELET_ITERATION: String(iteration),
      TUNELET_LOG_DIR: logDir(settings.root, assignment.trial),
    },
    defaults: {
      // By UID, since an experiment that is created again with the same name must not resume the old runs.
      WANDB_RUN_ID: `${settings.experiment.uid}-${assignment.trial}`,
      WANDB_RESUME: 'allow',
      WANDB_RUN_GROUP: settings.experiment.name,
      WANDB_NAME: assignment.name,
    },
  };
}
