import { closeSync, existsSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Experiment, experimentStatusSchema } from '../api/experiment.ts';
import { API_VERSION, EXPERIMENT_LABEL, trialName } from '../api/names.ts';
import { specSchema } from '../api/spec.ts';
import { type Trial, type TrialSpec, type TrialStatus, trialSpecSchema, trialStatusSchema } from '../api/trial.ts';
import { RunRefused } from './run-error.ts';

// A local run's stand-in for the API server: the Experiment in one file, and its Trials in a journal.

export const FOLDER_FORMAT = 1;
export const EXPERIMENT_FILE = 'experiment.json';
/** One `{spec, status}` a line. The last line for a trial counts. */
export const JOURNAL_FILE = 'trials.jsonl';

/** The journal is rewritten once it holds this many outdated lines, and more of those than current ones. */
const OUTDATED_LINES = 2000;

const experimentFile = z.object({
  format: z.int(),
  metadata: z.looseObject({ name: z.string(), uid: z.string(), generation: z.int() }),
  spec: specSchema,
  status: experimentStatusSchema.optional(),
});
const journalLine = z.object({ spec: trialSpecSchema, status: trialStatusSchema.optional() });

export interface Run {
  experiment: Experiment;
  /** By rising number. */
  trials: Trial[];
}

export function trialOf({ metadata }: Experiment, spec: TrialSpec, status: TrialStatus | undefined): Trial {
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

function parse<T>(schema: z.ZodType<T>, text: string, where: string): T {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new RunRefused(`${where} is damaged: ${(error as Error).message}`);
  }
  const { format } = (value ?? {}) as { format?: number };
  if (format !== undefined && format > FOLDER_FORMAT) {
    throw new RunRefused(`${where} has format ${format}, from a later release. This one reads up to ${FOLDER_FORMAT}.`);
  }
  const result = schema.safeParse(value);
  if (!result.success) throw new RunRefused(`${where} is damaged:\n${z.prettifyError(result.error)}`);
  return result.data;
}

/** Reads a run, also one in progress. `dir` is absolute. Undefined when the folder holds none. */
export function readRun(dir: string): Run | undefined {
  const path = join(dir, EXPERIMENT_FILE);
  if (!existsSync(path)) return undefined;
  const { metadata, spec, status } = parse(experimentFile, readFileSync(path, 'utf8'), path);
  const experiment: Experiment = { apiVersion: API_VERSION, kind: 'Experiment', metadata, spec, status };
  const journal = join(dir, JOURNAL_FILE);
  // What follows the last line feed is a write that a kill cut short, and nothing was done on the strength of it.
  const lines = existsSync(journal) ? readFileSync(journal, 'utf8').split('\n').slice(0, -1) : [];
  const byNumber: Trial[] = [];
  lines.forEach((text, index) => {
    const line = parse(journalLine, text, `${journal}, line ${index + 1},`);
    byNumber[line.spec.number] = trialOf(experiment, line.spec, line.status);
  });
  const run = { experiment, trials: byNumber.filter(Boolean) };
  if (status?.directory && status.directory !== dir) follow(run, status.directory, dir);
  return run;
}

/** Mends the paths in a run whose folder has been moved or copied. */
function follow({ experiment, trials }: Run, from: string, to: string): void {
  const holders = [experiment.status, experiment.status?.best, ...trials.flatMap((t) => [t.status, t.spec.restore])];
  for (const holder of holders as (Record<string, unknown> | undefined)[]) {
    for (const field of ['directory', 'checkpoint', 'logDir', 'model']) {
      const path = holder?.[field];
      if (holder && typeof path === 'string' && path.startsWith(from)) holder[field] = to + path.slice(from.length);
    }
  }
}

function replaceFile(path: string, text: string): void {
  writeFileSync(`${path}.new`, text, { flush: true });
  renameSync(`${path}.new`, path);
}

const lineOf = ({ spec, status }: Trial): string => `${JSON.stringify({ spec, status })}\n`;

export class RunFolder {
  experiment: Experiment;
  readonly #dir: string;
  readonly #trials: Trial[] = [];
  #journal: number | undefined;
  #lines = 0;

  constructor(dir: string, run: Run) {
    this.#dir = dir;
    this.experiment = run.experiment;
    for (const trial of run.trials) this.#trials[trial.spec.number] = trial;
    // A new run is known by its Experiment, and a moved one by the old path in it, so the order differs.
    if (run.trials.length === 0) this.saveExperiment(run.experiment);
    this.#rewriteJournal();
    if (run.trials.length > 0) this.saveExperiment(run.experiment);
  }

  get run(): Run {
    return { experiment: this.experiment, trials: this.#trials.filter(Boolean) };
  }

  saveExperiment(experiment: Experiment): void {
    this.experiment = experiment;
    replaceFile(
      join(this.#dir, EXPERIMENT_FILE),
      `${JSON.stringify({ format: FOLDER_FORMAT, ...experiment }, null, 2)}\n`,
    );
  }

  saveTrial(spec: TrialSpec, status: TrialStatus | undefined): Trial {
    const trial = trialOf(this.experiment, spec, status ?? this.#trials[spec.number]?.status);
    this.#trials[spec.number] = trial;
    if (this.#journal === undefined || this.#lines > 3 * this.#trials.length + OUTDATED_LINES) this.#rewriteJournal();
    else writeFileSync(this.#journal, lineOf(trial));
    this.#lines++;
    return trial;
  }

  close(): void {
    if (this.#journal !== undefined) closeSync(this.#journal);
    this.#journal = undefined;
  }

  #rewriteJournal(): void {
    const path = join(this.#dir, JOURNAL_FILE);
    const { trials } = this.run;
    this.close();
    replaceFile(path, trials.map(lineOf).join(''));
    this.#journal = openSync(path, 'a');
    this.#lines = trials.length;
  }
}
