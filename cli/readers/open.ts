import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import type { Trial } from '../../operator/api/trial.ts';
import { EXPERIMENT_FILE, type Run } from '../../operator/local/folder.ts';
import { InputError } from '../files/input-error.ts';
import { connect, type KubeOptions, withKubeOptions } from '../kube-options.ts';
import { ClusterReader } from './cluster.ts';
import { FolderReader } from './folder.ts';

export type AnyReader = ClusterReader | FolderReader;

/** Adds a command that works on one experiment, wherever it is. */
export function experimentCommand(program: Command, name: string, description: string): Command {
  const command = program.command(name).description(description);
  return withKubeOptions(
    command.argument('<experiment>', "an Experiment's name on the cluster, or a local run's folder"),
  );
}

async function open(target: string, options: KubeOptions): Promise<AnyReader> {
  const name = target.replace(/^experiments?(\.tunelet\.dev)?\//, '');
  if (existsSync(join(target, EXPERIMENT_FILE))) return new FolderReader(realpathSync(target));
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
  const why = spec.storage ? 'it has not started' : 'it has no spec.storage, so its files were deleted with its pods';
  throw new InputError(`${metadata.name} has no files: ${why}`);
}
