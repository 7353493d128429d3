import { type Command, Option } from 'commander';
import { printWarnings, yamlText } from './files/output.ts';
import type { KubeOptions } from './kube-options.ts';
import { experimentCommand, withReader } from './readers/open.ts';
import { bestText } from './view/leaderboard.ts';

export function register(program: Command): void {
  experimentCommand(program, 'best', 'print the best value, its parameters and where its files are')
    .addOption(new Option('-o, --output <format>').choices(['json', 'yaml']))
    .action(best);
}

function best(target: string, options: KubeOptions & { output?: 'json' | 'yaml' }): Promise<void> {
  return withReader(target, options, async (reader) => {
    const experiment = await reader.experiment();
    const { metadata, spec, status } = experiment;
    if (!status?.best) {
      const why =
        spec.objectives.length === 0
          ? 'it has no objective'
          : `it is ${status?.phase ?? 'Pending'}, and no trial has a value`;
      throw new Error(`${metadata.name} has no best trial: ${why}`);
    }
    printWarnings(status.warnings?.map(({ message }) => message) ?? []);
    if (options.output === 'json') console.log(JSON.stringify(status.best, null, 2));
    else console.log(options.output ? yamlText(status.best).trimEnd() : bestText(experiment));
  });
}
