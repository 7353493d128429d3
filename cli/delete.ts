import { readdirSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { nameList } from '../operator/api/rules/findings.ts';
import { pathOf } from '../operator/cluster/kube/paths.ts';
import { CODE_RECORD_FILE } from '../operator/local/code-record.ts';
import { whileLocked } from '../operator/local/edit-run.ts';
import { EXPERIMENT_FILE, JOURNAL_FILE } from '../operator/local/folder.ts';
import { lockHolder } from '../operator/local/lock.ts';
import { PREPARE_OUTPUT_FILE } from '../trial-runner/protocol/layout.ts';
import { InputError } from './files/input-error.ts';
import { printWarnings } from './files/output.ts';
import type { KubeOptions } from './kube-options.ts';
import type { ClusterReader } from './readers/cluster.ts';
import { FolderReader } from './readers/folder.ts';
import { type AnyReader, experimentCommand, withReaders } from './readers/open.ts';
import { RecordReader } from './readers/record.ts';
import { RUN_LOG_FILE } from './steering/suspension.ts';

/** A run's folder may also hold the user's own files. The Experiment goes last, so that a delete can be repeated. */
const OF_A_RUN = [
  'trials',
  'shared',
  'model',
  PREPARE_OUTPUT_FILE,
  RUN_LOG_FILE,
  CODE_RECORD_FILE,
  JOURNAL_FILE,
  EXPERIMENT_FILE,
];

export function register(program: Command): void {
  experimentCommand(program, 'delete', 'delete experiments: on a cluster with their trials, locally with their files')
    .argument('[others...]', 'more experiments')
    .action((first: string, others: string[], options: KubeOptions) =>
      withReaders([...new Set([first, ...others])], options, async (readers) => {
        for (const reader of readers) await check(reader);
        for (const reader of readers)
          console.log(await (reader instanceof FolderReader ? deleteFolder(reader.dir) : deleteOnCluster(reader)));
      }),
    );
}

/** One that cannot be deleted stops the command before any is. */
async function check(reader: AnyReader): Promise<void> {
  await reader.experiment();
  if (reader instanceof RecordReader)
    throw new InputError(`${reader.dir} belongs to an experiment on a cluster; give its name`);
  if (reader instanceof FolderReader && (await lockHolder(reader.dir)) !== undefined)
    throw new InputError(`${reader.dir} is running. Stop it first, with \`tunelet suspend\` or Ctrl-C.`);
}

async function deleteFolder(dir: string): Promise<string> {
  await whileLocked(dir, () => {
    for (const name of OF_A_RUN) rmSync(join(dir, name), { recursive: true, force: true });
  });
  const others = readdirSync(dir);
  if (others.length === 0) rmdirSync(dir);
  else printWarnings([`${dir} is kept, for what the run did not write: ${nameList(others)}`]);
  return `The run in ${dir} is deleted`;
}

async function deleteOnCluster(reader: ClusterReader): Promise<string> {
  const { client, namespace } = reader.cluster;
  const { metadata, spec, status } = await reader.experiment();
  await client.delete(pathOf('experiments', namespace, metadata.name), { preconditions: { uid: metadata.uid } });
  if (!spec.storage || !status?.directory) return `${metadata.name} is deleted`;
  const fate = spec.storage.onDelete === 'Delete' ? 'is being deleted from' : 'stays on';
  return `${metadata.name} is deleted. Its folder ${status.directory.split('/').at(-1)} ${fate} the claim ${spec.storage.claimName}.`;
}
