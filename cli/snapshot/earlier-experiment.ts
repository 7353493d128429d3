import { createHash, type Hash } from 'node:crypto';
import { basename } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Parser } from 'tar';
import { withAddedTrials } from '../../operator/api/added-trials.ts';
import type { Experiment } from '../../operator/api/experiment.ts';
import { nameList } from '../../operator/api/rules/findings.ts';
import { type Spec, specSchema } from '../../operator/api/spec.ts';
import { validateChange } from '../../operator/api/validate.ts';
import { hasCode } from '../../operator/cluster/kube/api-error.ts';
import type { KubeClient } from '../../operator/cluster/kube/client.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { CODE_KEY } from '../../trial-runner/protocol/pod.ts';
import { InputError, invalidInput } from '../files/input-error.ts';
import { MAX_SOURCE_BYTES } from './archive.ts';
import type { Submission } from './upload.ts';

/** How many of the newest experiments of the same file are read. */
const MAX_CANDIDATES = 10;
const HASH = /[0-9a-f]{6}$/;

/** The spec with the stored experiment's code. `submit` may have adjusted the path of its entry point to that code. */
function withStoredCode(spec: Spec, stored: Spec): Spec {
  const trainable = { ...spec.trainable };
  for (const field of ['node', 'python'] as const) {
    const path = stored.trainable[field];
    if (path && basename(path) === basename(trainable[field] ?? '')) trainable[field] = path;
  }
  return { ...spec, trainable, code: stored.code };
}

/** The submission as an update of an existing experiment, which keeps the code that it has. */
export async function continuing(
  client: KubeClient,
  namespace: string,
  name: string,
  { experiment }: Submission,
): Promise<Submission> {
  const found = await client.find<Experiment>(pathOf('experiments', namespace, name));
  if (!found) throw new InputError(`--continue: there is no experiment ${name} in the namespace ${namespace}`);
  const stored = specSchema.parse(found.spec);
  const spec = withStoredCode(experiment.spec, stored);
  const errors = validateChange(stored, withAddedTrials(spec, found));
  if (errors.length > 0) throw invalidInput(`${name} cannot continue with this file`, errors);
  return { experiment: { ...experiment, metadata: { ...experiment.metadata, name }, spec } };
}

/** The experiments of the same file that differ from the submission only in code and in what may change, newest first. */
async function* relatives(
  client: KubeClient,
  namespace: string,
  { experiment }: Submission,
): AsyncGenerator<{ name: string; configMap: string }> {
  const { items } = await client.list<Experiment>(pathOf('experiments', namespace), { metadataOnly: true });
  const own = experiment.metadata.name;
  const candidates = items
    .map(({ metadata }) => metadata)
    .filter(({ name }) => name !== own && name.replace(HASH, '') === own.replace(HASH, ''))
    .filter(({ deletionTimestamp }) => !deletionTimestamp)
    .sort((a, b) => (b.creationTimestamp ?? '').localeCompare(a.creationTimestamp ?? ''));
  for (const { name } of candidates.slice(0, MAX_CANDIDATES)) {
    const found = await client.find<Experiment>(pathOf('experiments', namespace, name));
    const stored = specSchema.safeParse(found?.spec).data;
    if (!found || !stored?.code) continue;
    const spec = withAddedTrials(withStoredCode(experiment.spec, stored), found);
    if (validateChange(stored, spec).length === 0) yield { name, configMap: stored.code.configMap };
  }
}

/** A name has a hash of the first space. So after an edit of that, the experiment is found by its code. */
export async function findEdited(
  client: KubeClient,
  namespace: string,
  submission: Submission,
): Promise<string | undefined> {
  const { experiment, code } = submission;
  if (!code || (await client.find(pathOf('experiments', namespace, experiment.metadata.name)))) return undefined;
  const digestIn = (configMap: string): string => configMap.slice(configMap.lastIndexOf('-'));
  try {
    for await (const { name, configMap } of relatives(client, namespace, submission))
      if (digestIn(configMap) === digestIn(code.configMap)) return name;
  } catch (error) {
    // The comparison that follows a new experiment's creation warns of this.
    if (!hasCode(error, 403, 404)) throw error;
  }
  return undefined;
}

/** The newest of them with other files, and how those differ. */
export async function findEarlier(
  client: KubeClient,
  namespace: string,
  submission: Submission,
): Promise<{ name: string; changes: string } | undefined> {
  const { code } = submission;
  if (!code) return undefined;
  for await (const { name, configMap } of relatives(client, namespace, submission)) {
    const path = pathOf('configmaps', namespace, configMap);
    const archive = (await client.find<{ binaryData?: Record<string, string> }>(path))?.binaryData?.[CODE_KEY];
    const changes = archive && changesBetween(hashesIn(Buffer.from(archive, 'base64')), hashesIn(code.archive));
    if (changes) return { name, changes };
  }
  return undefined;
}

/** By path. The mode counts, as it does for the snapshot's digest. */
function hashesIn(archive: Buffer): Map<string, string> {
  const parser = new Parser();
  // Twice the files' limit leaves room for their headers.
  parser.push(gunzipSync(archive, { maxOutputLength: 2 * MAX_SOURCE_BYTES }));
  parser.end();
  const files: [string, Hash][] = [];
  for (let event = parser.next(); event; event = parser.next()) {
    if (event.type === 'entry') files.push([event.entry.path, createHash('sha256').update(`${event.entry.mode} `)]);
    if (event.type === 'body') files.at(-1)?.[1].update(event.data);
  }
  return new Map(files.map(([path, hash]) => [path, hash.digest('hex')]));
}

function changesBetween(before: Map<string, string>, after: Map<string, string>): string {
  const groups = {
    changed: [...after.keys()].filter((path) => before.has(path) && before.get(path) !== after.get(path)),
    added: [...after.keys()].filter((path) => !before.has(path)),
    removed: [...before.keys()].filter((path) => !after.has(path)),
  };
  return Object.entries(groups)
    .flatMap(([how, paths]) => (paths.length > 0 ? `${how}: ${nameList(paths)}` : []))
    .join('; ');
}
