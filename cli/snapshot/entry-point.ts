import { dirname, isAbsolute, posix, resolve } from 'node:path';
import type { Spec } from '../../operator/api/spec.ts';
import { InputError } from '../files/input-error.ts';
import { pathIn } from './source-files.ts';

/**
 * A trainable's path is relative to the experiment file's folder locally, and to the snapshot's folder in a pod.
 * Returns the `node` or `python` field as a pod needs it, and refuses a file that the snapshot lacks.
 */
export function entryPointIn(
  snapshot: { folder: string; paths: string[] },
  trainable: Spec['trainable'],
  experimentFile: string,
): { node?: string; python?: string } {
  const field = trainable.node === undefined ? 'python' : 'node';
  const [, file, name = ''] = trainable[field]?.match(/^(.+\.(?:py|[cm]?[jt]s))([#:][^/]+)?$/) ?? [];
  if (file === undefined || isAbsolute(file)) return {};
  const inSnapshot = pathIn(snapshot.folder, resolve(dirname(experimentFile), file));
  const path = [inSnapshot, posix.normalize(file)].find((one) => one !== undefined && snapshot.paths.includes(one));
  if (path !== undefined) return path === posix.normalize(file) ? {} : { [field]: `./${path}${name}` };
  const outside = inSnapshot?.startsWith('../') ? 'it is outside that folder' : 'it is ignored';
  const cause = inSnapshot === undefined ? 'there is no such file' : outside;
  throw new InputError(`spec.trainable.${field}: ${file} is not in the snapshot of ${snapshot.folder}: ${cause}`);
}
