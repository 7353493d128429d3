import { basename, dirname } from 'node:path';
import { type Command, Option } from 'commander';
import type { Experiment } from '../operator/api/experiment.ts';
import { IGNORE_ANNOTATION, ignoredReasons } from '../operator/api/ignored-warnings.ts';
import type { Metadata } from '../operator/api/metadata.ts';
import { API_VERSION, childName, GROUP, shortHash } from '../operator/api/names.ts';
import { immutableFingerprint } from '../operator/api/rules/change.ts';
import { isMap } from '../operator/api/rules/findings.ts';
import { validateSpec } from '../operator/api/validate.ts';
import { pathOf } from '../operator/cluster/kube/paths.ts';
import { experimentOfFolder, RESTORE_ANNOTATION } from '../operator/cluster/record/folder.ts';
import { specWarnings } from '../operator/local/spec-warnings.ts';
import { checkExperiment, readExperimentManifest } from './files/experiment-file.ts';
import { InputError } from './files/input-error.ts';
import { printWarnings } from './files/output.ts';
import { connect, type KubeOptions, withKubeOptions } from './kube-options.ts';
import { sizeText, takeSnapshot } from './snapshot/archive.ts';
import { continuing, findEarlier, findEdited } from './snapshot/earlier-experiment.ts';
import { entryPointIn } from './snapshot/entry-point.ts';
import { type Submission, upload } from './snapshot/upload.ts';
import { printable } from './view/cells.ts';

interface Options extends KubeOptions {
  code?: string;
  name?: string;
  continue?: string;
  restore?: string;
}

export function register(program: Command): void {
  const command = program
    .command('submit')
    .description('send an experiment to the cluster, with a snapshot of its source files, and print its name')
    .argument('<file>', 'the experiment file')
    .option('--code <dir>', 'the folder to unpack in each pod, without the files that .gitignore lists')
    .option('--name <name>', "the experiment's name (default: the file's, followed by a hash with --code)")
    .addOption(
      new Option('--continue <name>', "apply the file's changes to this experiment, which keeps its code").conflicts(
        'name',
      ),
    )
    .addOption(
      new Option('--restore <folder>', "continue a deleted experiment from its folder on the file's claim").conflicts([
        'name',
        'continue',
      ]),
    );
  withKubeOptions(command).action(submit);
}

async function submit(file: string, options: Options): Promise<void> {
  // Entries of `search.initial` may lie outside a space that has shrunk. `upload` checks the new ones.
  const prepared =
    options.restore === undefined
      ? prepareSubmission(file, options, Infinity)
      : restoring(file, options.restore, options);
  const inFile = prepared.experiment.metadata.namespace;
  if (inFile && options.namespace && inFile !== options.namespace) {
    throw new InputError(`metadata.namespace: is ${inFile} in ${file}, but --namespace is ${options.namespace}`);
  }
  const { client, namespace } = await connect({ ...options, namespace: inFile || options.namespace });
  try {
    const hasHashedName = (options.name ?? options.restore ?? options.continue) === undefined;
    const existing = options.continue ?? (hasHashedName ? await findEdited(client, namespace, prepared) : undefined);
    const submission = existing === undefined ? prepared : await continuing(client, namespace, existing, prepared);
    const { name } = submission.experiment.metadata;
    if (options.restore !== undefined && (await client.find(pathOf('experiments', namespace, name))))
      throw new InputError(`--restore: the experiment ${name} exists in the namespace ${namespace}; delete it first`);
    const outcome = await upload(client, namespace, submission);
    console.error(`experiment.${GROUP}/${name} ${outcome} in the namespace ${namespace}`);
    console.log(name);
    if (outcome !== 'created' || (options.name ?? options.restore) !== undefined) return;
    // The experiment exists by now, so a failure to compare it must not look like a failure to submit it.
    const earlier = await findEarlier(client, namespace, submission).catch((error: Error) =>
      printWarnings([`the code could not be compared with that of earlier experiments: ${error.message}`]),
    );
    if (earlier) printWarnings([startedAnew(name, earlier, file, { ...options, namespace })]);
  } finally {
    client.close();
  }
}

/** The submission under the name of the folder's experiment, with the request to continue from it. */
function restoring(file: string, path: string, options: Options): Submission {
  const folder = basename(path);
  const name = experimentOfFolder(folder);
  if (!name) throw new InputError(`--restore: ${path} is not an experiment's folder, whose name is like NAME-0123abcd`);
  const submission = prepareSubmission(file, { ...options, name }, Infinity);
  const { metadata, spec } = submission.experiment;
  if (!spec.storage) throw new InputError(`--restore: ${file} needs spec.storage, with the claim that has the folder`);
  metadata.annotations = { ...metadata.annotations, [RESTORE_ANNOTATION]: folder };
  return submission;
}

const shellWord = (text: string): string =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

function startedAnew(name: string, earlier: { name: string; changes: string }, file: string, options: Options): string {
  const cluster = (['kubeconfig', 'context', 'namespace'] as const).flatMap((flag) =>
    options[flag] ? [`--${flag}`, options[flag]] : [],
  );
  const line = (...words: string[]): string => `  ${[...words, ...cluster].map(shellWord).join(' ')}`;
  return [
    `${name} is a new experiment and starts from trial 0, because its files are not those of ${earlier.name} (${printable(earlier.changes)}).`,
    `To continue ${earlier.name} instead, with the code that it has:`,
    line('kubectl', 'delete', `experiment.${GROUP}`, name),
    line('tunelet', 'submit', file, '--continue', earlier.name),
    'List files that are not code in .gitignore, so that they do not count.',
  ].join('\n');
}

/** The operator cannot read the script, so it is told which of its warnings the script has shown to be false. */
function withDisprovedWarnings(experiment: Experiment, cwd: string): Metadata['annotations'] {
  const { spec, metadata } = experiment;
  const unread = validateSpec(spec, 'cluster', { accepted: Infinity });
  const standing = specWarnings(experiment, 'cluster', cwd).map(({ reason }) => reason);
  const disproved = (unread.ok ? unread.warnings : [])
    .map(({ reason }) => reason)
    .filter((reason) => !standing.includes(reason));
  if (disproved.length === 0) return metadata.annotations;
  const reasons = new Set([...ignoredReasons(metadata), ...disproved]);
  return { ...metadata.annotations, [IGNORE_ANNOTATION]: [...reasons].join(',') };
}

export function prepareSubmission(file: string, options: Options, accepted = 0): Submission {
  const { manifest, others, warnings: readWarnings } = readExperimentManifest(file);
  if (options.name !== undefined)
    manifest.metadata = { ...(isMap(manifest.metadata) && manifest.metadata), name: options.name };
  const cwd = options.code ?? dirname(file);
  const { experiment, warnings } = checkExperiment(manifest, 'cluster', file, readWarnings, { cwd, accepted });
  printWarnings(warnings);
  if (others.length > 0)
    printWarnings([`${file} also contains other objects, which are not sent; use kubectl apply for them`]);

  const { name, namespace, labels } = experiment.metadata;
  const metadata = { name, namespace, labels, annotations: withDisprovedWarnings(experiment, cwd) };
  const typeMeta = { apiVersion: API_VERSION, kind: 'Experiment' };
  if (options.code === undefined || options.continue !== undefined)
    return { experiment: { ...typeMeta, metadata, spec: experiment.spec } };

  const { archive, digest, paths, notes } = takeSnapshot(options.code, { file, name });
  const entryPoint = entryPointIn({ folder: options.code, paths }, experiment.spec.trainable, file);
  printWarnings(notes);
  console.error(
    `${options.code}: ${paths.length} file${paths.length === 1 ? '' : 's'}, ${sizeText(archive.length)} compressed`,
  );
  const spec = { ...experiment.spec, trainable: { ...experiment.spec.trainable, ...entryPoint } };
  // Changed code or immutable fields create a new experiment. Any other change updates the existing one.
  metadata.name = options.name ?? childName(name, shortHash(digest + immutableFingerprint(spec)));
  const configMap = childName(metadata.name, `code-${digest.slice(0, 8)}`);
  return {
    experiment: { ...typeMeta, metadata, spec: { ...spec, code: { configMap } } },
    code: { configMap, archive },
  };
}
