import type { Metadata } from '../../operator/api/metadata.ts';
import { hasCode } from '../../operator/cluster/kube/api-error.ts';
import type { KubeClient, Query } from '../../operator/cluster/kube/client.ts';
import { isNewer, watch } from '../../operator/cluster/kube/watch.ts';

/** Keeps a copy of a collection until `signal` is aborted. Settles after the first list, with the way to read it. */
export async function mirror<T extends { metadata: Metadata }>(
  client: KubeClient,
  path: string,
  query: Query,
  signal: AbortSignal,
): Promise<() => T[]> {
  let objects = new Map<string, T>();
  let refusal: unknown;
  const listed = Promise.withResolvers<void>();
  const watcher = {
    path,
    query,
    async onGap(): Promise<void> {
      const { items } = await client.list<T>(path, { query });
      objects = new Map(items.map((object) => [object.metadata.name, object]));
      listed.resolve();
    },
    onChange(object: T, deleted: boolean): void {
      const { name, resourceVersion } = object.metadata;
      if (isNewer(objects.get(name)?.metadata.resourceVersion, resourceVersion)) return;
      if (deleted) objects.delete(name);
      else objects.set(name, object);
    },
    onError(error: unknown): void {
      listed.reject(error);
      if (hasCode(error, 403)) refusal = error;
    },
  };
  void watch(client, watcher, signal);
  await listed.promise;
  return () => {
    if (refusal) throw refusal;
    return [...objects.values()];
  };
}
