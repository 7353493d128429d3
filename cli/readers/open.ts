import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { GROUP } from '../../operator/api/names.ts';
import type { Trial } from '../../operator/api/trial.ts';
import { EXPERIMENT_FILE, type Run } from '../../operator/local/folder.ts';
import { InputError } from '../files/input-error.ts';
import { connect, type KubeOptions, withKubeOptions } from '../kube-options.ts';
import { type ClaimOptions, ClaimReader } from './claim.ts';
import { ClusterReader } from './cluster.ts';
import { FolderReader } from './folder.ts';
import { hasRecord, RecordReader } from './record.ts';

export type AnyReader = ClusterReader | FolderReader;

export const NO_FILES_ANNOTATION = `${GROUP}/exported-without-files`;

/** The commands that need no more than an experiment's folder. */
const READING = ['results', 'best', 'logs', 'download', 'report', 'export'];

const isClusterFolder = (target: string): boolean => hasRecord(target) && !existsSync(join(target, EXPERIMENT_FILE));

/** Adds a command that works on one experiment, wherever it is. */
export function experimentCommand(program: Command, name: string, description: string): Command {
  const command = program.command(name).description(description);
  withKubeOptions(
    command.argument('<experiment>', "an Experiment's name on the cluster, or its folder on this machine"),
  );
  if (READING.includes(name)) {
    return command
      .option('--claim <name>', "read the experiment's folder on this claim, also after the Experiment was deleted")
      .option('--sidecar-image <image>', "with --claim: the image that reads it (default: the operator's)")
      .option('--template <file>', 'with --claim: an experiment file whose pod template says how to mount it');
  }
  return command.hook('preAction', ({ args: [target = ''] }) => {
    if (isClusterFolder(target))
      throw new InputError(`${target} is the folder of an experiment on a cluster, so ${name} needs its Experiment`);
  });
}

export async function open(target: string, options: KubeOptions & ClaimOptions): Promise<AnyReader> {
  if (options.claim !== undefined) return new ClaimReader(await connect(options), target, options.claim, options);
  const name = target.replace(/^experiments?(\.tunelet\.dev)?\//, '');
  if (existsSync(join(target, EXPERIMENT_FILE))) return new FolderReader(realpathSync(target));
  if (isClusterFolder(target)) return new RecordReader(realpathSync(target));
  if (/^\.|\//.test(name)) return new FolderReader(resolve(target));
  return new ClusterReader(await connect(options), name);
}

export async function withReader(
  target: string,
  options: KubeOptions,
  use: (reader: AnyReader) => Promise<void>,
): Promise<void> {
  let reader: AnyReader | undefined;
  try {
    reader = await open(target, options);
    await use(reader);
  } catch (error) {
    const local = join('tunelet-runs', target);
    if (!(reader instanceof FolderReader) && error instanceof InputError && existsSync(join(local, EXPERIMENT_FILE))) {
      error.message += `\nFor the local run of that name, give its folder: ${local}`;
    }
    throw error;
  } finally {
    await reader?.close();
  }
}

/** Opens each in turn, and keeps all open until `use` is done. */
export function withReaders(
  [target, ...others]: string[],
  options: KubeOptions,
  use: (readers: AnyReader[]) => Promise<void>,
): Promise<void> {
  if (target === undefined) return use([]);
  return withReader(target, options, (reader) => withReaders(others, options, (rest) => use([reader, ...rest])));
}

/** Their names, or as they were given where two have the same. */
export function labelsOf(runs: Run[], targets: string[]): string[] {
  const names = runs.map(({ experiment }) => experiment.metadata.name);
  return new Set(names).size === names.length ? names : targets;
}

/** By name or number, and by default the best. */
export function pickTrial({ experiment, trials }: Run, wanted: string | undefined): Trial {
  const name = wanted ?? experiment.status?.best?.trial;
  if (name === undefined) throw new InputError(`${experiment.metadata.name} has no best trial, so name one`);
  const trial = trials.find(({ metadata, spec }) => metadata.name === name || String(spec.number) === name);
  if (!trial) throw new InputError(`${experiment.metadata.name} has no trial ${name}; \`tunelet results\` lists them`);
  return trial;
}

/** The experiment's folder, as it appears in the paths of its status and its trials. */
export function rootOf({ experiment }: Run): string {
  const { status, metadata, spec } = experiment;
  if (status?.directory) return status.directory;
  if (metadata.annotations?.[NO_FILES_ANNOTATION])
    throw new InputError(`${metadata.name} was exported with --no-files`);
  const why = spec.storage ? 'it has not started' : 'it has no spec.storage, so its files were deleted with its pods';
  throw new InputError(`${metadata.name} has no files: ${why}`);
}
