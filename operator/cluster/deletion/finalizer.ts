import type { Logger } from 'pino';
import { because, type Cause } from '../../../reasons/table.ts';
import type { Experiment } from '../../api/experiment.ts';
import type { Metadata } from '../../api/metadata.ts';
import { GROUP } from '../../api/names.ts';
import { hasCode } from '../kube/api-error.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';
import { keyOf } from '../ownership.ts';

const FINALIZER = `${GROUP}/delete-storage`;

export function hasFinalizer(metadata: Metadata): boolean {
  return metadata.finalizers?.includes(FINALIZER) ?? false;
}

export function deletedWithoutFinalizer(folder: string): Cause {
  const why = 'the Experiment had lost its finalizer, as it does for a moment after kubectl replace';
  return because('PurgeAbandoned', `${folder} was not deleted: ${why}`);
}

/** Adds or removes the finalizer, and keeps other finalizers. Returns the Experiment, or undefined if it is deleted. */
export async function setFinalizer(api: KubeClient, of: Metadata, wanted: boolean): Promise<Experiment | undefined> {
  const path = pathOf('experiments', of.namespace, of.name);
  for (;;) {
    const fresh = await api.find<Experiment>(path);
    if (!fresh || fresh.metadata.uid !== of.uid) return undefined;
    if (hasFinalizer(fresh.metadata) === wanted) return fresh;
    const { finalizers: old = [], resourceVersion } = fresh.metadata;
    const finalizers = wanted ? [...old, FINALIZER] : old.filter((name) => name !== FINALIZER);
    try {
      return await api.patch<Experiment>(path, { metadata: { finalizers, resourceVersion } });
    } catch (error) {
      if (!hasCode(error, 404, 409)) throw error;
    }
  }
}

/** For an uninstall: with no operator left, a finalizer would block the deletion of its Experiment and namespace. */
export async function releaseFinalizers(
  api: KubeClient,
  namespaces: (string | undefined)[],
  log: Logger,
): Promise<void> {
  for (const namespace of namespaces) {
    const listing = api.list<{ metadata: Metadata }>(pathOf('experiments', namespace), { metadataOnly: true });
    const { items } = await listing.catch((error) => (hasCode(error, 404) ? { items: [] } : Promise.reject(error)));
    for (const { metadata } of items.filter((item) => hasFinalizer(item.metadata))) {
      await setFinalizer(api, metadata, false);
      log.info({ experiment: keyOf(metadata) }, 'finalizer released; its files will stay on the volume');
    }
  }
}
