import { existsSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import * as z from 'zod';
import { type Experiment, experimentStatusSchema } from '../api/experiment.ts';
import { API_VERSION, EXPERIMENT_LABEL, trialName } from '../api/names.ts';
import { specSchema } from '../api/spec.ts';
import type { Trial, TrialSpec, TrialStatus } from '../api/trial.ts';
import { Journal, type JournalEntry } from './journal.ts';
import { FOLDER_FORMAT, parseStored, replaceFile } from './stored-files.ts';

export const EXPERIMENT_FILE = 'experiment.json';
export const JOURNAL_FILE = 'trials.jsonl';

const experimentFile = z.object({
  format: z.int(),
  metadata: z.looseObject({ name: z.string(), uid: z.string(), generation: z.int() }),
  spec: specSchema,
  status: experimentStatusSchema.optional(),
});

/** An experiment with all its trials in memory. */
export interface Run {
  experiment: Experiment;
  /** By rising number. */
  trials: Trial[];
}

/** An experiment whose trials are read one at a time, so that it may have more than fit in memory. */
export interface RunView {
  readonly experiment: Experiment;
  trial(number: number): Trial | undefined;
  /** By rising number. */
  trials(): Iterable<Trial>;
}

function trialOf({ metadata }: Experiment, { spec, status }: JournalEntry): Trial {
  const { name, namespace, uid = '' } = metadata;
  return {
    apiVersion: API_VERSION,
    kind: 'Trial',
    metadata: {
      name: trialName(name, spec.number),
      namespace,
      labels: { [EXPERIMENT_LABEL]: name },
      ownerReferences: [{ apiVersion: API_VERSION, kind: 'Experiment', name, uid, controller: true }],
    },
    spec,
    status,
  };
}

/** Changes each path under the folder `from` to the same path under `to`. */
function movePaths(objects: (object | undefined)[], from: string, to: string): void {
  for (const object of objects as (Record<string, unknown> | undefined)[]) {
    for (const field of ['directory', 'checkpoint', 'logDir', 'model']) {
      const path = object?.[field];
      if (object && typeof path === 'string' && (path + sep).startsWith(from + sep)) {
        object[field] = to + path.slice(from.length);
      }
    }
  }
}

interface StoredExperiment {
  experiment: Experiment;
  /** Where the folder was when it was last written, if it has been moved or copied since. */
  movedFrom?: string;
}

/** `dir` is absolute. Undefined when the folder has no run. */
export function readExperiment(dir: string): StoredExperiment | undefined {
  const path = join(dir, EXPERIMENT_FILE);
  if (!existsSync(path)) return undefined;
  const { metadata, spec, status } = parseStored(experimentFile, readFileSync(path, 'utf8'), path);
  const movedFrom = status?.directory === dir ? undefined : status?.directory;
  if (movedFrom) movePaths([status, status?.best], movedFrom, dir);
  return { experiment: { apiVersion: API_VERSION, kind: 'Experiment', metadata, spec, status }, movedFrom };
}

/** What the API server is on a cluster: the Experiment in one file, and its Trials in a journal. */
export class RunFolder implements RunView {
  experiment: Experiment;
  readonly #dir: string;
  readonly #journal: Journal;
  #movedFrom: string | undefined;

  /** It has no trials until `refresh` has read them, and writes nothing before `startWriting`. The caller closes it. */
  constructor(dir: string, { experiment, movedFrom }: StoredExperiment) {
    this.#dir = dir;
    this.experiment = experiment;
    this.#movedFrom = movedFrom;
    this.#journal = new Journal(join(dir, JOURNAL_FILE));
  }

  get trialCount(): number {
    return this.#journal.trialCount;
  }

  trial(number: number): Trial | undefined {
    const entry = this.#journal.get(number);
    return entry && trialOf(this.experiment, this.#withCurrentPaths(entry));
  }

  *trials(): Generator<Trial> {
    for (const entry of this.#journal.entries()) yield trialOf(this.experiment, this.#withCurrentPaths(entry));
  }

  /** Reads what has been stored since the last call, and returns the numbers of the trials that may have changed. */
  refresh(): number[] {
    const stored = readExperiment(this.#dir);
    if (stored) [this.experiment, this.#movedFrom] = [stored.experiment, stored.movedFrom];
    return this.#journal.readNewLines();
  }

  /** Only with the folder's lock. */
  startWriting(experiment: Experiment): void {
    // The Experiment's file shows that the folder was moved, so it gets the new paths last.
    if (this.#movedFrom) this.#journal.compact((entry) => this.#withCurrentPaths(entry));
    this.#movedFrom = undefined;
    // It also shows that the folder has a run, so in a new folder it comes first.
    this.saveExperiment(experiment);
    this.#journal.startWriting();
  }

  saveExperiment(experiment: Experiment): void {
    this.experiment = experiment;
    const text = JSON.stringify({ format: FOLDER_FORMAT, ...experiment }, null, 2);
    replaceFile(join(this.#dir, EXPERIMENT_FILE), [`${text}\n`]);
  }

  /** Without `status`, the stored one stays. */
  saveTrial(spec: TrialSpec, status: TrialStatus | undefined): Trial {
    const entry = { spec, status: status ?? this.#journal.get(spec.number)?.status };
    this.#journal.append(entry);
    return trialOf(this.experiment, entry);
  }

  close(): void {
    this.#journal.close();
  }

  #withCurrentPaths(entry: JournalEntry): JournalEntry {
    if (this.#movedFrom) movePaths([entry.status, entry.spec.restore], this.#movedFrom, this.#dir);
    return entry;
  }
}

/** Reads a whole run, also one in progress. `dir` is absolute. Undefined when the folder has no run. */
export function readRun(dir: string): Run | undefined {
  const stored = readExperiment(dir);
  if (!stored) return undefined;
  const folder = new RunFolder(dir, stored);
  try {
    folder.refresh();
    return { experiment: folder.experiment, trials: [...folder.trials()] };
  } finally {
    folder.close();
  }
}
