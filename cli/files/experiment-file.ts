import { dirname } from 'node:path';
import type { Experiment } from '../../operator/api/experiment.ts';
import type { Metadata } from '../../operator/api/metadata.ts';
import { API_VERSION, GROUP } from '../../operator/api/names.ts';
import { isMap, show } from '../../operator/api/rules/findings.ts';
import { type Place, validateSpec } from '../../operator/api/validate.ts';
import { specWarnings } from '../../operator/local/spec-warnings.ts';
import { InputError, invalidInput } from './input-error.ts';
import { type Manifest, readManifests, withoutNulls } from './manifests.ts';
import { objectFieldProblems } from './object-fields.ts';

export interface ExperimentFile {
  /** With its defaults filled in. */
  experiment: Experiment;
  warnings: string[];
}

/** In these fields, a null may be a value that the user meant, and not just an empty field. */
const USER_VALUE_FIELD = /^spec\.(config|search\.initial|parameters\[\d+\]\.(choice|default|when\.in))[.[]/;
const MAX_WARNINGS = 20;

/** Reads and validates the one Experiment in a file. Other objects are skipped. */
export function readExperimentFile(path: string, place: Place): ExperimentFile {
  const { manifest, warnings } = readExperimentManifest(path);
  return checkExperiment(manifest, place, path, warnings);
}

/** The file's Experiment as `kubectl apply` would send it, not yet validated, and the objects beside it. */
export function readExperimentManifest(path: string): { manifest: Manifest; others: Manifest[]; warnings: string[] } {
  const { objects, warnings } = readManifests(path);
  const experiments = objects.filter(isMeantAsExperiment);
  const [found] = experiments;
  if (found === undefined) throw new InputError(`${path}: ${whyNoExperiment(objects)}`);
  if (experiments.length > 1) {
    throw new InputError(`${path}: contains ${experiments.length} Experiments; put each in its own file`);
  }
  const manifest = withoutNulls(found, (field) => {
    if (!USER_VALUE_FIELD.test(field)) return;
    warnings.push(`${field}: kubectl drops a null in a map, and so does Tunelet; spec.configText keeps nulls`);
  }) as Manifest;
  return { manifest, others: objects.filter((object) => object !== found), warnings };
}

/** `readWarnings` come from reading the file. An error repeats them, because they often explain it. A command starts in
 * `cwd`. `accepted` entries of `search.initial` are part of the experiment already. */
export function checkExperiment(
  manifest: Manifest,
  place: Place,
  path: string,
  readWarnings: string[],
  { cwd = dirname(path), accepted = 0 } = {},
): ExperimentFile {
  const validation = validateSpec(manifest.spec, place, { accepted });
  const errors = [...objectFieldProblems(manifest), ...(validation.ok ? [] : validation.errors)];
  const notes = readWarnings.slice(0, MAX_WARNINGS);
  if (readWarnings.length > notes.length) notes.push(`and ${readWarnings.length - notes.length} more warnings`);
  if (!validation.ok || errors.length > 0) {
    throw invalidInput(`${path} is not a valid Experiment`, [...errors, ...notes.map((note) => `(${note})`)]);
  }
  const metadata = manifest.metadata as unknown as Metadata;
  const experiment: Experiment = { apiVersion: API_VERSION, kind: 'Experiment', metadata, spec: validation.spec };
  return { experiment, warnings: [...notes, ...specWarnings(experiment, place, cwd).map(({ message }) => message)] };
}

const isKatib = ({ apiVersion }: Manifest): boolean => String(apiVersion).startsWith('kubeflow.org/');

/** An object with a typo in `apiVersion` or `kind` counts too, so that the typo is reported. */
function isMeantAsExperiment(object: Manifest): boolean {
  const { apiVersion, kind, spec } = object;
  if (isMap(spec) && 'trainable' in spec) return true;
  return kind === 'Experiment' && (apiVersion === undefined || String(apiVersion).startsWith(GROUP));
}

function whyNoExperiment(objects: Manifest[]): string {
  if (objects.length === 0) return 'is empty';
  if (objects.some((object) => object.kind === 'Experiment' && isKatib(object))) {
    return 'contains a Katib Experiment; convert it with `tunelet import katib`';
  }
  const kinds = objects.slice(0, 5).map(({ kind }) => (kind === undefined ? 'an object with no kind' : show(kind)));
  return `contains no Experiment of ${API_VERSION}, only ${kinds.join(', ')}`;
}
