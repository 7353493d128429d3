import { withAddedTrials } from '../../operator/api/added-trials.ts';
import type { Experiment } from '../../operator/api/experiment.ts';
import type { Metadata } from '../../operator/api/metadata.ts';
import { API_VERSION, EXPERIMENT_LABEL } from '../../operator/api/names.ts';
import type { Spec } from '../../operator/api/spec.ts';
import { validateSpec } from '../../operator/api/validate.ts';
import { hasCode } from '../../operator/cluster/kube/api-error.ts';
import type { KubeClient, Query } from '../../operator/cluster/kube/client.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { RESTORE_ANNOTATION } from '../../operator/cluster/record/folder.ts';
import { CODE_KEY } from '../../trial-runner/protocol/pod.ts';
import { InputError, invalidInput } from '../files/input-error.ts';

export interface Submission {
  experiment: { apiVersion: string; kind: string; metadata: Metadata; spec: Spec };
  code?: { configMap: string; archive: Buffer };
}

type Stored = { metadata: Metadata };
export type UploadResult = 'created' | 'configured' | 'unchanged';

/** Keeps what `tunelet add` and `retry` have set, and checks the entries of `search.initial` that are new. */
function nextSpec({ metadata, spec }: Submission['experiment'], before: Experiment | undefined): Spec {
  const next = before ? withAddedTrials(spec, before) : spec;
  const accepted = metadata.annotations?.[RESTORE_ANNOTATION] ? Infinity : before?.spec.search.initial?.length;
  const validation = validateSpec(next, 'cluster', { accepted });
  if (!validation.ok) throw invalidInput(`${metadata.name} is not a valid Experiment`, validation.errors);
  return { ...next, retryFailed: spec.retryFailed ?? before?.spec.retryFailed };
}

/** Creates the Experiment or replaces its spec, with its code stored first so that no pod waits for it. */
export async function upload(
  client: KubeClient,
  namespace: string,
  { experiment, code }: Submission,
): Promise<UploadResult> {
  const { name } = experiment.metadata;
  const path = pathOf('experiments', namespace, name);
  const before = await client.find<Experiment>(path);
  if (before?.metadata.deletionTimestamp) throw new InputError(`${name} is still being deleted; wait, or give --name`);
  const spec = nextSpec(experiment, before);
  const write = (query: Query): Promise<Stored> =>
    before
      ? client.patch<Stored>(path, [{ op: 'replace', path: '/spec', value: spec }], query).catch(explain)
      : createExperiment(client, namespace, experiment, query);

  if (code) {
    await write({ dryRun: 'All', fieldValidation: 'Strict' });
    await storeCode(client, namespace, name, code, before);
  }
  const after = await write({ fieldValidation: 'Strict' });
  if (code) {
    const owner = { apiVersion: API_VERSION, kind: 'Experiment', name, uid: after.metadata.uid };
    await client.patch(pathOf('configmaps', namespace, code.configMap), { metadata: { ownerReferences: [owner] } });
  }
  if (!before) return 'created';
  return before.metadata.generation === after.metadata.generation ? 'unchanged' : 'configured';
}

export function createExperiment(
  client: KubeClient,
  namespace: string,
  experiment: Submission['experiment'],
  query: Query = { fieldValidation: 'Strict' },
): Promise<Stored> {
  return client.create<Stored>(pathOf('experiments', namespace), experiment, query).catch(explain);
}

async function storeCode(
  client: KubeClient,
  namespace: string,
  experiment: string,
  { configMap, archive }: NonNullable<Submission['code']>,
  owner: Stored | undefined,
): Promise<void> {
  const path = pathOf('configmaps', namespace, configMap);
  const stored = await client.find<Stored>(path);
  if (stored?.metadata.ownerReferences?.every(({ uid }) => uid === owner?.metadata.uid) ?? stored) return;
  // It belongs to a deleted Experiment of the same name, and the garbage collector is about to delete it.
  if (stored) await client.delete(path).catch((error) => hasCode(error, 404) || Promise.reject(error));
  await client.create(pathOf('configmaps', namespace), {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: configMap, labels: { [EXPERIMENT_LABEL]: experiment } },
    immutable: true,
    binaryData: { [CODE_KEY]: archive.toString('base64') },
  });
}

function explain(error: unknown): never {
  if (hasCode(error, 404) && !error.message.startsWith('namespaces')) {
    throw new Error(`the cluster has no Experiments of ${API_VERSION}: install Tunelet's Helm chart first`);
  }
  throw hasCode(error, 400, 404, 422) ? new InputError(error.message) : error;
}
