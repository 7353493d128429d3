import { API_VERSION } from '../../operator/api/names.ts';
import { fieldPath, isMap, show } from '../../operator/api/rules/findings.ts';
import { didYouMean } from '../../operator/api/rules/nearest.ts';
import { specSchema } from '../../operator/api/spec.ts';
import { validateName } from '../../operator/api/validate.ts';
import type { Manifest } from './manifests.ts';

const OBJECT_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];
const METADATA_FIELDS = [
  ...['name', 'generateName', 'namespace', 'labels', 'annotations', 'finalizers', 'ownerReferences'],
  ...['uid', 'resourceVersion', 'generation', 'selfLink', 'managedFields'],
  ...['creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds'],
];

/** What the API server would refuse in an Experiment, outside its spec. */
export function objectFieldProblems(manifest: Manifest): string[] {
  const problems = unknownFields(manifest, OBJECT_FIELDS, []);
  for (const [field, expected] of Object.entries({ apiVersion: API_VERSION, kind: 'Experiment' })) {
    const given = manifest[field];
    if (given !== expected) problems.push(`${field}: must be ${expected}${given ? `, not ${show(given)}` : ''}`);
  }
  const { metadata = {} } = manifest;
  if (!isMap(metadata)) return [...problems, `metadata: must be a map, not ${show(metadata)}`];
  problems.push(...unknownFields(metadata, METADATA_FIELDS, ['metadata']), ...validateName(metadata.name));
  const { namespace = '' } = metadata;
  if (typeof namespace !== 'string' || !/^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$/.test(namespace)) {
    problems.push(`metadata.namespace: ${show(namespace)} is not the name of a namespace`);
  }
  for (const kind of ['labels', 'annotations']) {
    const { [kind]: map = {} } = metadata;
    if (!isMap(map)) problems.push(`metadata.${kind}: must be a map, not ${show(map)}`);
    for (const [key, value] of isMap(map) ? Object.entries(map) : []) {
      if (typeof value === 'string') continue;
      problems.push(`${fieldPath(['metadata', kind, key])}: must be a string, not ${show(value)}; put it in quotes`);
    }
  }
  return problems;
}

function unknownFields(map: object, known: string[], parent: string[]): string[] {
  const unknown = Object.keys(map).filter((key) => !known.includes(key));
  return unknown.slice(0, 10).map((key) => {
    const hint = Object.hasOwn(specSchema.shape, key) ? `; did you mean spec.${key}?` : didYouMean(key, known);
    return `${fieldPath([...parent, key])}: unknown field${hint}`;
  });
}
