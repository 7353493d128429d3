import type { Metadata } from '../../api/metadata.ts';
import { ApiError, hasCode } from './api-error.ts';
import { backoffMs, wait } from './backoff.ts';
import type { KubeClient, ReadOptions } from './client.ts';

const WATCH_SECONDS = 300;
/** A healthy watch has a bookmark each minute. */
const SILENCE_MS = 150_000;

export interface Watcher<T> extends ReadOptions {
  path: string;
  onChange(object: T, deleted: boolean): void;
  /** Changes up to now may have been missed, so list again what is needed. Also called at the start. */
  onGap(): void | Promise<void>;
  onError(error: unknown): void;
  /** The API server has accepted the watch, at the start or after an error. */
  onOpen?(): void;
}

/** Follows a collection until `signal` is aborted, through every error. It keeps no cache that could go stale. */
export async function watch<T extends { metadata: Metadata }>(
  client: KubeClient,
  watcher: Watcher<T>,
  signal: AbortSignal,
): Promise<void> {
  const api = client.within({ signal });
  let version: string | undefined;
  let failures = 0;
  while (!signal.aborted) {
    try {
      version ??= await restart(api, watcher);
      const query = {
        ...watcher.query,
        watch: true,
        resourceVersion: version,
        allowWatchBookmarks: true,
        timeoutSeconds: WATCH_SECONDS,
      };
      const opened = performance.now();
      const body = await api.within({ silenceMs: SILENCE_MS }).stream(watcher.path, { ...watcher, query });
      watcher.onOpen?.();
      for await (const line of lines(body.setEncoding('utf8'))) {
        const { type, object } = JSON.parse(line);
        if (type === 'ERROR') throw new ApiError(object.code, object.message);
        if (type !== 'BOOKMARK') watcher.onChange(object, type === 'DELETED');
        version = object.metadata.resourceVersion;
        failures = 0;
      }
      if (performance.now() - opened < 1000) throw new ApiError(0, 'the watch ended as soon as it began');
    } catch (error) {
      if (signal.aborted) return;
      // 410: the version is too old. 504: it is too new, as after a restore of etcd.
      if (hasCode(error, 410, 504)) version = undefined;
      watcher.onError(error);
      await wait(backoffMs(++failures, 200, 5000), signal);
    }
  }
}

/** The version is taken first, so that what `onGap` reads is no older than the watch. */
async function restart<T>(api: KubeClient, watcher: Watcher<T>): Promise<string> {
  const first = await api.pages(watcher.path, { query: { limit: 1 }, metadataOnly: true }).next();
  await watcher.onGap();
  return first.value.metadata.resourceVersion;
}

async function* lines(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of chunks) {
    const parts = (rest + chunk).split('\n');
    rest = parts.pop() ?? '';
    yield* parts.filter(Boolean);
  }
}

/** For two versions of one kind of object, which the API server gives as increasing decimal numbers. */
export function isNewer(version: string | undefined, than: string | undefined): boolean {
  const [a, b] = [version ?? '', than ?? ''];
  return a.length === b.length ? a > b : a.length > b.length;
}
