import { dirname, join, relative, sep } from 'node:path';
import type { Command } from 'commander';
import { isMap, isScalar } from 'yaml';
import { checkExperiment } from './files/experiment-file.ts';
import { printWarnings, writeYaml, yamlDocument } from './files/output.ts';
import { readText } from './files/text.ts';
import { draftExperiment, nameFor } from './scaffold/draft.ts';

const COMMENTS: Record<string, string> = {
  parameters: "First guesses, from the script's names and defaults.",
  template: [
    'On a cluster, results, logs and models are lost with their pods unless there is a volume:',
    'storage: {claimName: my-claim}',
    "Only a cluster uses the template. Name an image that has the script's libraries.",
  ].join('\n '),
};

export function register(program: Command): void {
  program
    .command('init')
    .description('write a first experiment file for a training script, without running it')
    .argument('<script>', 'a Python or Node class or function, or a script with command-line options')
    .option(
      '-o, --output <file>',
      'the file to write, or - for standard output (default: experiment.yaml beside the script)',
    )
    .option('--name <name>', "the experiment's name")
    .action(init);
}

function init(path: string, options: { output?: string; name?: string }): void {
  const { output = join(dirname(path), 'experiment.yaml'), name = nameFor(path) } = options;
  const fromOutput = relative(dirname(output), path).split(sep).join('/');
  const source = readText(path, () => {});
  const { experiment, script, notes } = draftExperiment(fromOutput.replace(/^(?!\.\.\/)/, './'), source, name);
  checkExperiment(JSON.parse(JSON.stringify(experiment)), 'cluster', `The draft for ${path}`, []);

  const document = yamlDocument(experiment);
  const spec = document.get('spec');
  for (const { key } of isMap(spec) ? spec.items : []) {
    if (isScalar(key) && `${key.value}` in COMMENTS) key.commentBefore = ` ${COMMENTS[`${key.value}`]}`;
  }
  writeYaml(output, document);
  printWarnings(notes);
  if (output === '-') return;
  const tuned = experiment.spec.parameters?.map((parameter) => parameter.name).join(', ') ?? 'nothing';
  console.error(`Wrote ${output}: it runs ${path} as a ${script.form}, and tunes ${tuned}. Check it, then:`);
  console.error(`  tunelet run ${output}\n  tunelet submit ${output} --code ${dirname(output)}`);
}
