import { existsSync, statSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Experiment } from '../../operator/api/experiment.ts';
import { EXPERIMENT_FILE, JOURNAL_FILE, type Run, readRun } from '../../operator/local/folder.ts';
import { InputError } from '../files/input-error.ts';
import type { Source } from './contract.ts';

export class FolderSource implements Source {
  readonly dir: string;

  constructor(dir: string) {
    this.dir = dir;
  }

  async experiment(): Promise<Experiment> {
    return this.#read().experiment;
  }

  async read(): Promise<Run> {
    return this.#read();
  }

  async follow(): Promise<() => Run> {
    const stampOf = (name: string): unknown => {
      const stats = statSync(join(this.dir, name), { throwIfNoEntry: false });
      return [stats?.mtimeMs, stats?.size];
    };
    let seen: { stamp: string; run: Run } | undefined;
    return () => {
      const stamp = JSON.stringify([EXPERIMENT_FILE, JOURNAL_FILE].map(stampOf));
      if (seen?.stamp !== stamp) seen = { stamp, run: this.#read() };
      return seen.run;
    };
  }

  async copy(path: string, into: string): Promise<void> {
    if (!existsSync(path)) throw new Error(`${path} is not there any more`);
    await cp(path, join(into, basename(path)), { recursive: true, verbatimSymlinks: true });
  }

  async attemptFiles(path: string): Promise<string> {
    return path;
  }

  async close(): Promise<void> {}

  #read(): Run {
    const run = readRun(this.dir);
    if (!run) throw new InputError(`${this.dir} is not a run's folder: it has no ${EXPERIMENT_FILE}`);
    return run;
  }
}
