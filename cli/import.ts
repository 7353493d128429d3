import type { Command } from 'commander';
import { InputError, invalidInput } from './files/input-error.ts';
import { readManifests, withoutNulls } from './files/manifests.ts';
import { printWarnings, writeYaml, yamlDocument } from './files/output.ts';
import { convertKatib } from './katib/convert.ts';

export function register(program: Command): void {
  program
    .command('import')
    .description("convert another tuner's experiment")
    .command('katib')
    .description('convert a kubeflow.org/v1beta1 Experiment whose trial is one pod')
    .argument('<file>', "Katib's experiment file, or - for standard input")
    .option('-o, --output <file>', 'the file to write, or - for standard output', '-')
    .action(importKatib);
}

function importKatib(file: string, options: { output: string }): void {
  const { objects, warnings } = readManifests(file);
  const found = objects.filter(
    ({ kind, apiVersion }) => kind === 'Experiment' && `${apiVersion}`.startsWith('kubeflow.org/'),
  );
  const [katib] = found;
  if (katib === undefined || found.length > 1) {
    throw new InputError(`${file}: must contain one Katib Experiment, but contains ${found.length}`);
  }
  const conversion = convertKatib(withoutNulls(katib, () => {}));
  if (!conversion.ok) throw invalidInput(`${file} cannot be imported`, conversion.errors);

  writeYaml(options.output, yamlDocument(conversion.experiment));
  printWarnings(objects.length > 1 ? [...warnings, `the other objects in ${file} are not copied`] : warnings);
  console.error(['What differs from Katib:', ...conversion.differences.map((line) => `  ${line}`)].join('\n'));
}
