import type { Command } from 'commander';
import { LAUNCH_ANNOTATION } from '../operator/local/open-run.ts';
import type { KubeOptions } from './kube-options.ts';
import { FolderReader } from './readers/folder.ts';
import { experimentCommand, withReader } from './readers/open.ts';
import { runAndShow } from './run.ts';
import { setSuspend, stopRun } from './steering/suspension.ts';

export function register(program: Command): void {
  experimentCommand(program, 'suspend', 'save every trial and free its GPU').action(suspend);
  experimentCommand(program, 'resume', 'resume a suspended experiment; a local one runs in this terminal').action(
    resume,
  );
}

function suspend(target: string, options: KubeOptions): Promise<void> {
  return withReader(target, options, async (reader) => {
    if (reader instanceof FolderReader) {
      await reader.experiment();
      await stopRun(reader.dir);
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
