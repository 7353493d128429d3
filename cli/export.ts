import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import type { Command } from 'commander';
import { specSchema } from '../operator/api/spec.ts';
import { isFinalPhase } from '../operator/cluster/finished/state.ts';
import { JOURNAL_FILE, type Run, RunFolder } from '../operator/local/folder.ts';
import { LOCK_FILE } from '../operator/local/lock.ts';
import { recordDir } from '../trial-runner/protocol/record.ts';
import { InputError } from './files/input-error.ts';
import { printWarnings } from './files/output.ts';
import { scratchFolder } from './files/scratch-folder.ts';
import type { KubeOptions } from './kube-options.ts';
import { FolderReader } from './readers/folder.ts';
import { type AnyReader, experimentCommand, NO_FILES_ANNOTATION, withReader } from './readers/open.ts';

interface Options extends KubeOptions {
  to?: string;
  files: boolean;
}

export function register(program: Command): void {
  experimentCommand(program, 'export', 'copy an experiment into a folder that every reading command opens')
    .option('--to <dir>', 'a folder that is new or empty (default: NAME-export)')
    .option('--no-files', 'only the parameters and results, without checkpoints, logs and steps')
    .action((target: string, options: Options) => withReader(target, options, (reader) => exportRun(reader, options)));
}

function writeObjects(dir: string, { experiment, trials }: Run, hasFiles: boolean): void {
  const { metadata, status } = experiment;
  const annotations = {
    ...metadata.annotations,
    ...(!hasFiles && status?.directory && { [NO_FILES_ANNOTATION]: 'true' }),
  };
  const stored = {
    ...experiment,
    metadata: { ...metadata, annotations, generation: metadata.generation ?? 1, managedFields: undefined },
    spec: specSchema.parse(experiment.spec),
    // A reader moves the paths under `directory` to wherever it finds the folder.
    status: status && { ...status, elapsedAt: undefined, directory: hasFiles ? status.directory : undefined },
  };
  for (const path of [join(dir, JOURNAL_FILE), join(dir, LOCK_FILE), recordDir(dir)])
    rmSync(path, { recursive: true, force: true });
  const folder = new RunFolder(dir, { experiment: stored });
  try {
    folder.startWriting(stored);
    for (const trial of trials) folder.saveTrial(trial.spec, trial.status);
  } finally {
    folder.close();
  }
}

async function exportRun(reader: AnyReader, options: Options): Promise<void> {
  const run = await reader.read();
  const { metadata, status } = run.experiment;
  const to = resolve(options.to ?? `${metadata.name}-export`);
  if (existsSync(to) && readdirSync(to).length > 0) throw new InputError(`${to} is not empty; give another --to`);
  mkdirSync(dirname(to), { recursive: true });
  if (reader instanceof FolderReader && (realpathSync(dirname(to)) + sep).startsWith(reader.dir + sep))
    throw new InputError(`${to} is inside the run's own folder; give another --to`);
  if (!status || (!isFinalPhase(status) && status.phase !== 'Suspended'))
    printWarnings([`${metadata.name} has not finished, so these are its results so far`]);

  const root = options.files ? status?.directory : undefined;
  const scratch = scratchFolder(join(dirname(to), '.tunelet-'));
  try {
    const draft = join(scratch.path, basename(root ?? to));
    if (root) await reader.copy(root, scratch.path);
    else mkdirSync(draft);
    writeObjects(draft, run, root !== undefined);
    renameSync(draft, to);
  } finally {
    scratch.remove();
  }
  console.log(to);
}
