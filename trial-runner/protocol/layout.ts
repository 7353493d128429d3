import { join } from 'node:path';

/** The version of the folder layout and of the files in it. */
export const STORAGE_FORMAT = 1;

/** Where the claim is mounted in every pod. Without a claim, an emptyDir is mounted there. */
export const VOLUME_PATH = '/mnt/tunelet';

/** One result of an attempt. Under `spec.progress` an iteration may have several: `part` counts those after the first. */
export interface Position {
  iteration: number;
  part?: number;
}

export interface CheckpointRef extends Position {
  trial: number;
  attempt: number;
}

// `root` is always the experiment's folder.
export const sharedDir = (root: string): string => join(root, 'shared');
export const modelDir = (root: string): string => join(root, 'model');
export const trialDir = (root: string, trial: number): string => join(root, 'trials', String(trial));
/** The trainable's own folder, the same in every attempt. */
export const logDir = (root: string, trial: number): string => join(trialDir(root, trial), 'logs');
export const attemptDir = (root: string, trial: number, attempt: number): string =>
  join(trialDir(root, trial), `attempt-${attempt}`);
export const checkpointDir = (root: string, ref: CheckpointRef): string =>
  join(attemptDir(root, ref.trial, ref.attempt), `checkpoint-${ref.iteration}${ref.part ? `-${ref.part}` : ''}`);

/** In an attempt's folder: one JSON object a line, `{iteration, time, seconds, metrics}`, and `result` and `at` under a clock. */
export const RESULTS_FILE = 'results.jsonl';
/** In an attempt's folder: the trainable's standard output and error. */
export const OUTPUT_FILE = 'output.log';
/** The same for each pod of a trial that spans several. */
export const outputFile = (rank: number): string => (rank === 0 ? OUTPUT_FILE : `output-rank-${rank}.log`);
/** In an attempt's folder: its final report, written when it has ended. */
export const REPORT_FILE = 'report.json';
/** In an attempt's folder: where a host saves when it has lost its runner. */
export const RESCUE_FOLDER = 'rescue';
/** In the experiment's folder: what `prepare` printed. */
export const PREPARE_OUTPUT_FILE = 'prepare.log';
/** In a checkpoint's folder, beside the trainable's files. It is written last, and commits the checkpoint. */
export const MANIFEST_FILE = '.tunelet-checkpoint.json';
/** In a checkpoint's folder: why an attempt skipped it. Such a checkpoint is never pruned. */
export const SKIPPED_FILE = '.tunelet-skipped.txt';
