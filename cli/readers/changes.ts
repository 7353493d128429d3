import type { Metadata } from '../../operator/api/metadata.ts';
import { hasCode, messageOf } from '../../operator/cluster/kube/api-error.ts';
import type { KubeClient, Query } from '../../operator/cluster/kube/client.ts';
import { isNewer, watch } from '../../operator/cluster/kube/watch.ts';

export interface Change<T> {
  object: T;
  deleted: boolean;
}

export interface Changes<T> {
  /** The changes since the last call, oldest first. Throws when there will be no more. */
  take(): Change<T>[];
  /** Why changes do not arrive at the moment. */
  readonly problem?: string;
}

/** The time that a user has to log in again. */
const UNAUTHORIZED_MS = 5 * 60_000;
const UNAUTHORIZED = "the API server no longer accepts the kubeconfig's credentials; log in again";

/** Watches a collection until `signal` is aborted. It resolves after the first list. */
export async function watchChanges<T extends { metadata: Metadata }>(
  client: KubeClient,
  path: string,
  query: Query,
  signal: AbortSignal,
): Promise<Changes<T>> {
  let objects = new Map<string, T>();
  const changes: Change<T>[] = [];
  let fatal: unknown;
  let problem: string | undefined;
  let unauthorizedAt: number | undefined;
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
      // An expired version is routine, and is followed by a new list.
      if (!hasCode(error, 410)) problem = hasCode(error, 401) ? UNAUTHORIZED : messageOf(error);
      if (hasCode(error, 403)) fatal = error;
      if (!hasCode(error, 401)) return;
      unauthorizedAt ??= performance.now();
      if (performance.now() - unauthorizedAt > UNAUTHORIZED_MS) fatal = new Error(UNAUTHORIZED);
    },
    onOpen(): void {
      problem = undefined;
      unauthorizedAt = undefined;
    },
  };
  void watch(client, watcher, signal);
  await listed.promise;
  return {
    take() {
      if (fatal) throw fatal;
      return changes.splice(0);
    },
    get problem() {
      return problem;
    },
  };
}
