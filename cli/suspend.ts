import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { pathOf } from '../operator/cluster/kube/paths.ts';
import { lockHolder } from '../operator/local/lock.ts';
import { LAUNCH_ANNOTATION } from '../operator/local/open-run.ts';
import { InputError } from './files/input-error.ts';
import type { KubeOptions } from './kube-options.ts';
import type { ClusterReader } from './readers/cluster.ts';
import { FolderReader } from './readers/folder.ts';
import { experimentCommand, withReader } from './readers/open.ts';
import { runAndShow } from './run.ts';

const POLL_MS = 100;

export function register(program: Command): void {
  experimentCommand(program, 'suspend', 'save every trial and free its GPU').action(suspend);
  experimentCommand(program, 'resume', 'resume a suspended experiment; a local one runs in this terminal').action(
    resume,
  );
}

async function setSuspend(reader: ClusterReader, suspend: boolean): Promise<void> {
  const { client, namespace } = reader.cluster;
  const { metadata } = await reader.experiment();
  await client.patch(pathOf('experiments', namespace, metadata.name), { spec: { suspend } });
}

function suspend(target: string, options: KubeOptions): Promise<void> {
  return withReader(target, options, async (reader) => {
    if (reader instanceof FolderReader) {
      await reader.experiment();
      const pid = await lockHolder(reader.dir);
      if (pid === undefined) throw new InputError(`nothing on this machine is running in ${reader.dir}`);
      process.kill(pid, 'SIGTERM');
      while ((await lockHolder(reader.dir)) === pid) await sleep(POLL_MS);
      console.log(`${target} is suspended`);
    } else {
      await setSuspend(reader, true);
      console.log(`${target} is being suspended: each trial saves at the end of its step`);
    }
  });
}

function resume(target: string, options: KubeOptions): Promise<void> {
  return withReader(target, options, async (reader) => {
    if (reader instanceof FolderReader) {
      const experiment = await reader.experiment();
      const cwd = experiment.metadata.annotations?.[LAUNCH_ANNOTATION] ?? '.';
      await runAndShow(experiment, { dir: reader.dir, cwd, prometheusUrl: process.env.TUNELET_PROMETHEUS_URL });
    } else {
      await setSuspend(reader, false);
      console.log(`${target} is resumed`);
    }
  });
}
