import type { Experiment } from '../../operator/api/experiment.ts';
import type { Metadata } from '../../operator/api/metadata.ts';
import { API_VERSION, GROUP } from '../../operator/api/names.ts';
import { isMap, show } from '../../operator/api/rules/findings.ts';
import { type Place, validateSpec } from '../../operator/api/validate.ts';
import { envelopeProblems } from './envelope.ts';
import { InputError, refusalOf } from './input-error.ts';
import { type Manifest, readManifests, withoutNulls } from './manifests.ts';

export interface ExperimentFile {
  /** With its defaults filled in. */
  experiment: Experiment;
  warnings: string[];
}

/** Where a null is a value that the user may have meant, not an empty field. */
const HOLDS_VALUES = /^spec\.(config|search\.initial|parameters\[\d+\]\.(choice|when\.in))[.[]/;
const MAX_WARNINGS = 20;

/** Reads and validates the one Experiment in a file. Other objects are passed over. */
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
    throw new InputError(`${path}: holds ${experiments.length} Experiments; give each a file of its own`);
  }
  const manifest = withoutNulls(found, (field) => {
    if (!HOLDS_VALUES.test(field)) return;
    warnings.push(`${field}: kubectl drops a null in a map, and so does Tunelet; spec.configText keeps nulls`);
  }) as Manifest;
  return { manifest, others: objects.filter((object) => object !== found), warnings };
}

/** `noticed` is what reading the file warned of. A refusal repeats it, since it often explains the error. */
export function checkExperiment(manifest: Manifest, place: Place, path: string, noticed: string[]): ExperimentFile {
  const validation = validateSpec(manifest.spec, place);
  const errors = [...envelopeProblems(manifest), ...(validation.ok ? [] : validation.errors)];
  const notes = noticed.slice(0, MAX_WARNINGS);
  if (noticed.length > notes.length) notes.push(`and ${noticed.length - notes.length} more warnings`);
  if (!validation.ok || errors.length > 0) {
    throw refusalOf(`${path} is not a valid Experiment`, [...errors, ...notes.map((note) => `(${note})`)]);
  }
  const metadata = manifest.metadata as unknown as Metadata;
  return {
    experiment: { apiVersion: API_VERSION, kind: 'Experiment', metadata, spec: validation.spec },
    warnings: [...notes, ...validation.warnings.map(({ message }) => message)],
  };
}

const isKatib = ({ apiVersion }: Manifest): boolean => String(apiVersion).startsWith('kubeflow.org/');

/** A slip in `apiVersion` or `kind` is better reported than passed over. */
function isMeantAsExperiment(object: Manifest): boolean {
  const { apiVersion, kind, spec } = object;
  if (isMap(spec) && 'trainable' in spec) return true;
  return kind === 'Experiment' && (apiVersion === undefined || String(apiVersion).startsWith(GROUP));
}

function whyNoExperiment(objects: Manifest[]): string {
  if (objects.length === 0) return 'is empty';
  if (objects.some((object) => object.kind === 'Experiment' && isKatib(object))) {
    return 'holds a Katib Experiment; convert it with `tunelet import katib`';
  }
  const kinds = objects.slice(0, 5).map(({ kind }) => (kind === undefined ? 'an object with no kind' : show(kind)));
  return `holds no Experiment of ${API_VERSION}, only ${kinds.join(', ')}`;
}
