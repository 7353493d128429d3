import type { Command } from 'commander';
import { API_VERSION, childName, GROUP, shortHash } from '../operator/api/names.ts';
import { immutableFingerprint } from '../operator/api/rules/change.ts';
import { isMap } from '../operator/api/rules/findings.ts';
import { checkExperiment, readExperimentManifest } from './files/experiment-file.ts';
import { InputError } from './files/input-error.ts';
import { printWarnings } from './files/output.ts';
import { connect, type KubeOptions, withKubeOptions } from './kube-options.ts';
import { sizeText, takeSnapshot } from './snapshot/archive.ts';
import { entryPointIn } from './snapshot/entry-point.ts';
import { type Submission, upload } from './snapshot/upload.ts';

interface Options extends KubeOptions {
  code?: string;
  name?: string;
}

export function register(program: Command): void {
  const command = program
    .command('submit')
    .description('send an experiment to the cluster, with a snapshot of its source files, and print its name')
    .argument('<file>', 'the experiment file')
    .option('--code <dir>', 'the folder to unpack in each pod, without the files that .gitignore lists')
    .option('--name <name>', "the experiment's name (default: the file's, followed by a hash with --code)");
  withKubeOptions(command).action(submit);
}

async function submit(file: string, options: Options): Promise<void> {
  const submission = prepareSubmission(file, options);
  const { name, namespace: inFile } = submission.experiment.metadata;
  if (inFile && options.namespace && inFile !== options.namespace) {
    throw new InputError(`metadata.namespace: is ${inFile} in ${file}, but --namespace is ${options.namespace}`);
  }
  const { client, namespace } = await connect({ ...options, namespace: inFile || options.namespace });
  try {
    const outcome = await upload(client, namespace, submission);
    console.error(`experiment.${GROUP}/${name} ${outcome} in the namespace ${namespace}`);
    console.log(name);
  } finally {
    client.close();
  }
}

export function prepareSubmission(file: string, options: Options): Submission {
  const { manifest, others, warnings: readWarnings } = readExperimentManifest(file);
  if (options.name !== undefined)
    manifest.metadata = { ...(isMap(manifest.metadata) && manifest.metadata), name: options.name };
  const { experiment, warnings } = checkExperiment(manifest, 'cluster', file, readWarnings);
  printWarnings(warnings);
  if (others.length > 0)
    printWarnings([`${file} also contains other objects, which are not sent; use kubectl apply for them`]);

  const { name, namespace, labels, annotations } = experiment.metadata;
  const metadata = { name, namespace, labels, annotations };
  const typeMeta = { apiVersion: API_VERSION, kind: 'Experiment' };
  if (options.code === undefined) return { experiment: { ...typeMeta, metadata, spec: experiment.spec } };

  const { archive, digest, paths, notes } = takeSnapshot(options.code, { file, name });
  const entryPoint = entryPointIn({ folder: options.code, paths }, experiment.spec.trainable, file);
  printWarnings(notes);
  console.error(
    `${options.code}: ${paths.length} file${paths.length === 1 ? '' : 's'}, ${sizeText(archive.length)} compressed`,
  );
  const spec = { ...experiment.spec, trainable: { ...experiment.spec.trainable, ...entryPoint } };
  // Changed code or immutable fields create a new experiment. A changed budget or template updates the existing one.
  metadata.name = options.name ?? childName(name, shortHash(digest + immutableFingerprint(spec)));
  const configMap = childName(metadata.name, `code-${digest.slice(0, 8)}`);
  return {
    experiment: { ...typeMeta, metadata, spec: { ...spec, code: { configMap } } },
    code: { configMap, archive },
  };
}
