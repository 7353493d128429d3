import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { lockHolder } from '../operator/local/lock.ts';
import { LAUNCH_ANNOTATION } from '../operator/local/open-run.ts';
import { InputError } from './files/input-error.ts';
import type { KubeOptions } from './kube-options.ts';
import { runAndShow } from './run.ts';
import { FolderSource } from './source/folder.ts';
import { experimentCommand, withSource } from './source/open.ts';

const POLL_MS = 100;

export function register(program: Command): void {
  experimentCommand(program, 'suspend', 'save every trial and free its GPU').action(suspend);
  experimentCommand(program, 'resume', 'resume a suspended experiment; a local one runs in this terminal').action(
    resume,
  );
}

function suspend(target: string, options: KubeOptions): Promise<void> {
  return withSource(target, options, async (source) => {
    if (source instanceof FolderSource) {
      await source.experiment();
      const pid = await lockHolder(source.dir);
      if (pid === undefined) throw new InputError(`nothing on this machine is running in ${source.dir}`);
      process.kill(pid, 'SIGTERM');
      while ((await lockHolder(source.dir)) === pid) await sleep(POLL_MS);
      console.log(`${target} is suspended`);
    } else {
      await source.suspend(true);
      console.log(`${target} is being suspended: each trial saves at the end of its step`);
    }
  });
}

function resume(target: string, options: KubeOptions): Promise<void> {
  return withSource(target, options, async (source) => {
    if (source instanceof FolderSource) {
      const experiment = await source.experiment();
      const cwd = experiment.metadata.annotations?.[LAUNCH_ANNOTATION] ?? '.';
      await runAndShow(experiment, { dir: source.dir, cwd, prometheusUrl: process.env.TUNELET_PROMETHEUS_URL });
    } else {
      await source.suspend(false);
      console.log(`${target} is resumed`);
    }
  });
}
