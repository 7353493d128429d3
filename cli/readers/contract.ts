import type { Experiment } from '../../operator/api/experiment.ts';
import type { Run, RunView } from '../../operator/local/folder.ts';

/** A run that something else is changing. */
export interface FollowedRun extends RunView {
  /** Brings it up to date. Returns the numbers of the trials that may have changed or been deleted: at first, all. */
  refresh(): number[];
  /** What has made trials start again since the last call. A trial's status says so only for a moment. */
  takeRestarts?(): string[];
  /** Why it is not being kept up to date, for as long as that is so. */
  readonly problem?: string;
}

/** Reads an experiment and its files, from a cluster or from a local run's folder. */
export interface ExperimentReader {
  experiment(): Promise<Experiment>;
  read(): Promise<Run>;
  /** Usable until `close`. */
  follow(): Promise<FollowedRun>;
  /** Copies a file or folder of the experiment, under its own name, into an empty folder. */
  copy(path: string, into: string): Promise<void>;
  /** A local folder with the contents of `path`, or at least the attempts' files called `name`. Valid until the next call. */
  attemptFiles(path: string, name: string): Promise<string>;
  close(): Promise<void>;
}
