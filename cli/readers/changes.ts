import type { Metadata } from '../../operator/api/metadata.ts';
import { hasCode } from '../../operator/cluster/kube/api-error.ts';
import type { KubeClient, Query } from '../../operator/cluster/kube/client.ts';
import { isNewer, watch } from '../../operator/cluster/kube/watch.ts';

export interface Change<T> {
  object: T;
  deleted: boolean;
}

/**
 * Watches a collection until `signal` is aborted. After the first list it resolves with a function, which returns the
 * changes since its last call, oldest first.
 */
export async function watchChanges<T extends { metadata: Metadata }>(
  client: KubeClient,
  path: string,
  query: Query,
  signal: AbortSignal,
): Promise<() => Change<T>[]> {
  let objects = new Map<string, T>();
  const changes: Change<T>[] = [];
  let forbidden: unknown;
  const listed = Promise.withResolvers<void>();
  const watcher = {
    path,
    query,
    async onGap(): Promise<void> {
      const { items } = await client.list<T>(path, { query });
      for (const object of objects.values()) changes.push({ object, deleted: true });
      for (const object of items) changes.push({ object, deleted: false });
      objects = new Map(items.map((object) => [object.metadata.name, object]));
      listed.resolve();
    },
    onChange(object: T, deleted: boolean): void {
      const { name, resourceVersion } = object.metadata;
      if (isNewer(objects.get(name)?.metadata.resourceVersion, resourceVersion)) return;
      if (deleted) objects.delete(name);
      else objects.set(name, object);
      changes.push({ object, deleted });
    },
    onError(error: unknown): void {
      listed.reject(error);
      if (hasCode(error, 403)) forbidden = error;
    },
  };
  void watch(client, watcher, signal);
  await listed.promise;
  return () => {
    if (forbidden) throw forbidden;
    return changes.splice(0);
  };
}
