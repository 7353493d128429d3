import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1DeleteOptions } from '@kubernetes/client-node';
import { ApiError, hasCode, messageOf } from './api-error.ts';
import { Connection } from './connection.ts';
import type { Endpoint } from './endpoint.ts';
import { RateLimiter } from './rate-limiter.ts';

export type Query = Record<string, string | number | boolean | undefined>;
export type JsonPatch = { op: 'add' | 'replace' | 'test'; path: string; value: unknown }[];

export interface ReadOptions {
  query?: Query;
  /** Ask for the objects' metadata alone. */
  metadataOnly?: boolean;
}

export interface Page<T> {
  items: T[];
  metadata: { resourceVersion: string; continue?: string };
}

export interface Scope {
  /** Requests of one lane wait for each other under the rate limit, and lanes take turns. */
  lane?: string;
  /** Bypasses the rate limit. */
  exempt?: boolean;
  silenceMs?: number;
  /** Once it is aborted, no request is sent. */
  signal?: AbortSignal;
}

export interface ClientOptions {
  limiter?: RateLimiter;
  /** Called for each request. `code` 0 means no answer. */
  observe?(method: string, path: string, code: number): void;
}

interface Call extends ReadOptions {
  method: string;
  path: string;
  body?: unknown;
  headers?: Record<string, string>;
}

const PAGE_SIZE = 500;
const THROTTLED_TRIES = 5;
const metadataAs = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

/** The Kubernetes API as raw JSON: typed clients drop the fields that they do not know. Failures are `ApiError`s. */
export class KubeClient {
  readonly connection: Connection;
  readonly #options: ClientOptions & { limiter: RateLimiter };
  readonly #scope: Scope;

  static from(endpoint: Endpoint, options: ClientOptions = {}): KubeClient {
    return new KubeClient(new Connection(endpoint), options, {});
  }

  private constructor(connection: Connection, options: ClientOptions, scope: Scope) {
    this.connection = connection;
    this.#options = { ...options, limiter: options.limiter ?? new RateLimiter(100, 200) };
    this.#scope = scope;
  }

  /** A client on the same connections and the same rate limit. */
  within(scope: Scope): KubeClient {
    return new KubeClient(this.connection, this.#options, { ...this.#scope, ...scope });
  }

  get<T>(path: string, query?: Query): Promise<T> {
    return this.#json({ method: 'GET', path, query });
  }

  /** Undefined when there is no such object. */
  find<T>(path: string): Promise<T | undefined> {
    return this.get<T>(path).catch((error) => (hasCode(error, 404) ? undefined : Promise.reject(error)));
  }

  /** The pages of one consistent list. */
  async *pages<T>(path: string, { query, metadataOnly }: ReadOptions = {}): AsyncGenerator<Page<T>> {
    const headers = metadataOnly ? { accept: metadataAs('PartialObjectMetadataList') } : undefined;
    let next: string | undefined;
    do {
      const paged = { limit: PAGE_SIZE, ...query, continue: next };
      const page: Page<T> = await this.#json({ method: 'GET', path, query: paged, headers });
      yield { ...page, items: page.items ?? [] };
      next = page.metadata.continue;
    } while (next);
  }

  async list<T>(path: string, options?: ReadOptions): Promise<Page<T>> {
    const all: Page<T> = { items: [], metadata: { resourceVersion: '' } };
    for await (const page of this.pages<T>(path, options)) {
      all.items = all.items.concat(page.items);
      all.metadata.resourceVersion ||= page.metadata.resourceVersion;
    }
    return all;
  }

  create<T>(path: string, body: unknown, query?: Query): Promise<T> {
    return this.#json({ method: 'POST', path, body, query });
  }

  replace<T>(path: string, body: unknown): Promise<T> {
    return this.#json({ method: 'PUT', path, body });
  }

  /** A list is a JSON Patch. An object is a merge patch, in which a null deletes its field. */
  patch<T>(path: string, body: JsonPatch | Record<string, unknown>, query?: Query): Promise<T> {
    const type = Array.isArray(body) ? 'application/json-patch+json' : 'application/merge-patch+json';
    return this.#json({ method: 'PATCH', path, body, query, headers: { 'content-type': type } });
  }

  delete<T>(path: string, options: V1DeleteOptions = {}): Promise<T> {
    return this.#json({ method: 'DELETE', path, body: options });
  }

  /** The body of a long answer, such as a watch or a log. */
  stream(path: string, { query, metadataOnly }: ReadOptions = {}): Promise<IncomingMessage> {
    const headers = { accept: metadataOnly ? metadataAs('PartialObjectMetadata') : 'application/json,*/*' };
    return this.#send({ method: 'GET', path, query, headers }, async (response) => response);
  }

  close(): void {
    this.connection.close();
  }

  #json<T>(call: Call): Promise<T> {
    return this.#send(call, async (response) => JSON.parse(await readAll(response)));
  }

  async #send<T>(call: Call, read: (response: IncomingMessage) => Promise<T>): Promise<T> {
    const { limiter } = this.#options;
    const { lane = '', exempt, signal } = this.#scope;
    for (let tries = 1; ; tries++) {
      let retryMs = 0;
      const once = async (): Promise<T> => {
        const response = await this.#open(call);
        const code = response.statusCode ?? 0;
        if (code >= 200 && code < 300) return read(response);
        if (code === 429) {
          retryMs = Math.min(Number(response.headers['retry-after']) || 1, 30) * 1000;
          limiter.pause(retryMs);
        }
        throw ApiError.fromBody(code, await readAll(response));
      };
      try {
        return await (exempt ? once() : limiter.run(lane, once));
      } catch (error) {
        if (!hasCode(error, 429) || tries === THROTTLED_TRIES) throw error;
        if (exempt) await sleep(retryMs, undefined, { signal });
      }
    }
  }

  async #open({ method, path, query = {}, body, headers }: Call): Promise<IncomingMessage> {
    const { signal, silenceMs = 30_000 } = this.#scope;
    const pairs = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]]));
    const text = body === undefined ? undefined : JSON.stringify(body);
    const content = text && { 'content-type': 'application/json', 'content-length': `${Buffer.byteLength(text)}` };
    try {
      const response = await this.connection.open({
        method,
        path: pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path,
        headers: { accept: 'application/json', 'user-agent': 'tunelet', ...content, ...headers },
        body: text,
        silenceMs,
        signal,
      });
      this.#options.observe?.(method, path, response.statusCode ?? 0);
      return response;
    } catch (error) {
      if (!signal?.aborted) this.#options.observe?.(method, path, 0);
      throw error;
    }
  }
}

async function readAll(response: IncomingMessage): Promise<string> {
  try {
    return Buffer.concat(await response.toArray()).toString();
  } catch (error) {
    throw new ApiError(0, `the API server's answer was cut short: ${messageOf(error)}`);
  }
}
