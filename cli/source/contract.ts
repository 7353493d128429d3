import type { Experiment } from '../../operator/api/experiment.ts';
import type { Run } from '../../operator/local/folder.ts';

/** An experiment as the command line sees it: on a cluster, or in a local run's folder. */
export interface Source {
  experiment(): Promise<Experiment>;
  read(): Promise<Run>;
  /** Keeps a view of the run up to date, and returns the way to read it. */
  follow(): Promise<() => Run>;
  /** Copies a file or folder of the experiment, under its own name, into an empty folder. */
  copy(path: string, into: string): Promise<void>;
  /** A mirror of `path` on this machine, with at least the attempts' files called `name`, until the next call. */
  attemptFiles(path: string, name: string): Promise<string>;
  close(): Promise<void>;
}
