import type { Json } from '../../operator/api/parameter.ts';
import { isMap } from '../../operator/api/rules/findings.ts';
import { didYouMean } from '../../operator/api/rules/nearest.ts';
import { specSchema } from '../../operator/api/spec.ts';
import { validateSpec } from '../../operator/api/validate.ts';
import { InputError, invalidInput } from '../files/input-error.ts';
import { type Manifest, readManifests, withoutNulls } from '../files/manifests.ts';
import { spansPods } from './on-ranks.ts';

/** The fields that say where and how trials run. The program says what they are. */
const WHOLE_FIELDS = ['template', 'storage', 'workers', 'code', 'prepare', 'ttlSecondsAfterFinished'];
const PARTIAL_FIELDS: Record<string, string[]> = {
  trainable: ['interpreter'],
  budget: ['parallel', 'stepTimeout', 'trialDuration'],
};

export interface ClusterFile {
  spec: Manifest;
  namespace?: string;
  warnings: string[];
}

/** The file's part of a spec, so that it can be validated before the program has said what it runs. */
export function withAnyTrainable(spec: Manifest): Manifest {
  const kind: Manifest = spansPods(spec) ? { command: ['program'] } : { python: 'program:trainable' };
  return { ...spec, trainable: { ...(spec.trainable as Manifest), ...kind } };
}

/** Reads the file of `--on`: a whole Experiment, or only the fields of its spec. */
export function readClusterFile(path: string): ClusterFile {
  const { objects, warnings } = readManifests(path);
  const candidates = objects.filter(({ kind }) => kind === undefined || kind === 'Experiment');
  if (candidates.length !== 1)
    throw new InputError(`${path}: needs one Experiment, or just its fields template, storage and workers`);
  const { apiVersion: _, kind: __, metadata, ...rest } = withoutNulls(candidates[0] as Manifest, () => {}) as Manifest;
  const { spec, unused } = split(isMap(rest.spec) ? (rest.spec as Manifest) : rest, path);
  if (unused.length > 0) warnings.push(`${path}: not used, since the program decides them: ${unused.join(', ')}`);

  const validation = validateSpec(withAnyTrainable(spec), 'cluster');
  const errors = validation.ok ? [] : validation.errors;
  if (!spec.storage) errors.push('spec.storage: is required, since the trainable and its data travel on the volume');
  if (errors.length > 0) throw invalidInput(`${path} is not valid`, errors);
  const namespace = isMap(metadata) && typeof metadata.namespace === 'string' ? metadata.namespace : undefined;
  return { spec, namespace, warnings };
}

function split(given: Manifest, path: string): { spec: Manifest; unused: string[] } {
  const spec: Manifest = {};
  const unused: string[] = [];
  const known = Object.keys(specSchema.shape);
  for (const [field, value] of Object.entries(given)) {
    if (!known.includes(field)) throw new InputError(`${path}: ${field} is not a field${didYouMean(field, known)}`);
    const parts = PARTIAL_FIELDS[field];
    if (WHOLE_FIELDS.includes(field)) spec[field] = value;
    else if (parts && isMap(value)) {
      const entries = Object.entries(value) as [string, Json][];
      spec[field] = Object.fromEntries(entries.filter(([part]) => parts.includes(part)));
      unused.push(...entries.filter(([part]) => !parts.includes(part)).map(([part]) => `${field}.${part}`));
    } else unused.push(field);
  }
  return { spec, unused };
}
