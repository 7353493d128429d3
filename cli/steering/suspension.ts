import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { lockHolder } from '../../operator/local/lock.ts';
import { InputError } from '../files/input-error.ts';
import type { ClusterReader } from '../readers/cluster.ts';

const POLL_MS = 100;
/** In a run's folder: what a run that has no terminal printed. */
export const RUN_LOG_FILE = 'run.log';

export async function setSuspend(reader: ClusterReader, suspend: boolean): Promise<void> {
  const { client, namespace } = reader.cluster;
  const { metadata } = await reader.experiment();
  await client.patch(pathOf('experiments', namespace, metadata.name), { spec: { suspend } });
}

/** Resolves when every trial is saved and the process has ended. */
export async function stopRun(dir: string): Promise<void> {
  const pid = await lockHolder(dir);
  if (pid === undefined) throw new InputError(`nothing on this machine is running in ${dir}`);
  process.kill(pid, 'SIGTERM');
  while ((await lockHolder(dir)) === pid) await sleep(POLL_MS);
}

/** Starts `tunelet resume` in a process that outlives this one. Resolves once that runs, or has nothing to do. */
export async function resumeInBackground(dir: string): Promise<void> {
  if ((await lockHolder(dir)) !== undefined) throw new InputError(`${dir} is running already`);
  const path = join(dir, RUN_LOG_FILE);
  const log = openSync(path, 'w');
  const child = spawn(process.execPath, [process.argv[1] as string, 'resume', dir], {
    detached: true,
    stdio: ['ignore', log, log],
  });
  closeSync(log);
  const hasEnded = (): boolean => child.exitCode !== null || child.signalCode !== null;
  while (!hasEnded() && !readFileSync(path, 'utf8').includes(` in ${dir}\n`)) await sleep(POLL_MS);
  child.unref();
  if (hasEnded() && child.exitCode !== 0) throw new Error(readFileSync(path, 'utf8').slice(-2000));
}
