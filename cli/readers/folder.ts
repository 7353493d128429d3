import { existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Experiment } from '../../operator/api/experiment.ts';
import { EXPERIMENT_FILE, type Run, RunFolder, readExperiment, readRun } from '../../operator/local/folder.ts';
import { InputError } from '../files/input-error.ts';
import type { ExperimentReader, FollowedRun } from './contract.ts';

export class FolderReader implements ExperimentReader {
  readonly dir: string;
  #followed?: RunFolder;

  constructor(dir: string) {
    this.dir = dir;
  }

  async experiment(): Promise<Experiment> {
    return this.#required(readExperiment(this.dir)).experiment;
  }

  async read(): Promise<Run> {
    return this.#required(readRun(this.dir));
  }

  async follow(): Promise<FollowedRun> {
    this.#followed?.close();
    this.#followed = new RunFolder(this.dir, this.#required(readExperiment(this.dir)));
    return this.#followed;
  }

  async copy(path: string, into: string): Promise<void> {
    if (!existsSync(path)) throw new Error(`${path} no longer exists`);
    await cp(path, join(into, basename(path)), { recursive: true, verbatimSymlinks: true });
  }

  async attemptFiles(path: string, _name: string): Promise<string> {
    return path;
  }

  async close(): Promise<void> {
    this.#followed?.close();
  }

  #required<T>(stored: T | undefined): T {
    if (!stored) throw new InputError(`${this.dir} is not a run's folder: it has no ${EXPERIMENT_FILE}`);
    return stored;
  }
}
