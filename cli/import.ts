import type { Command } from 'commander';
import type { Conversion } from './conversion/findings.ts';
import { InputError, invalidInput } from './files/input-error.ts';
import { readManifests, withoutNulls } from './files/manifests.ts';
import { printWarnings, writeYaml, yamlDocument } from './files/output.ts';
import { convertKatib } from './katib/convert.ts';
import { convertSweep } from './wandb/convert.ts';
import { readSweep } from './wandb/sweep-file.ts';

interface Options {
  output: string;
}

export function register(program: Command): void {
  const command = program.command('import').description("convert another tuner's experiment");
  const from = (tuner: string, description: string, file: string): Command =>
    command
      .command(tuner)
      .description(description)
      .argument('<file>', `${file}, or - for standard input`)
      .option('-o, --output <file>', 'the file to write, or - for standard output', '-');
  from('katib', 'convert a kubeflow.org/v1beta1 Experiment whose trial is one pod', "Katib's experiment file").action(
    importKatib,
  );
  from('wandb', 'convert a Weights & Biases sweep; its script stays as it is', 'the sweep file').action(importSweep);
}

function importKatib(file: string, { output }: Options): void {
  const { objects, warnings } = readManifests(file);
  const found = objects.filter(
    ({ kind, apiVersion }) => kind === 'Experiment' && `${apiVersion}`.startsWith('kubeflow.org/'),
  );
  const [katib] = found;
  if (katib === undefined || found.length > 1) {
    throw new InputError(`${file}: must contain one Katib Experiment, but contains ${found.length}`);
  }
  if (objects.length > 1) warnings.push(`the other objects in ${file} are not copied`);
  write(convertKatib(withoutNulls(katib, () => {})), { tuner: 'Katib', file, output, warnings });
}

function importSweep(file: string, { output }: Options): void {
  const { sweep, warnings } = readSweep(file);
  write(convertSweep(sweep), { tuner: 'W&B', file, output, warnings });
}

function write(
  conversion: Conversion,
  { tuner, file, output, warnings }: Options & { tuner: string; file: string; warnings: string[] },
): void {
  if (!conversion.ok) throw invalidInput(`${file} cannot be imported`, conversion.errors);
  writeYaml(output, yamlDocument(conversion.experiment));
  printWarnings(warnings);
  console.error([`What differs from ${tuner}:`, ...conversion.differences.map((line) => `  ${line}`)].join('\n'));
}
