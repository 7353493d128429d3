import type { Command } from 'commander';
import type { KubeOptions } from './kube-options.ts';
import { experimentCommand, withReader } from './readers/open.ts';
import { printDone } from './steering/edit.ts';
import { retryTrials } from './steering/retry.ts';

export function register(program: Command): void {
  experimentCommand(program, 'retry', 'run failed trials again, from their checkpoints')
    .argument('[trial]', "one trial's name or number (default: every failed trial)")
    .action((target: string, wanted: string | undefined, options: KubeOptions) =>
      withReader(target, options, async (reader) => printDone(await retryTrials(reader, wanted))),
    );
}
