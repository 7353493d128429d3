import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { parse } from 'yaml';

/**
 * Reads from the API server over keep-alive connections: tests poll a lot, and each kubectl costs a tenth of a CPU second.
 * It shares no code with the operator's client, so that a fault there cannot hide itself.
 */
export class ApiClient {
  readonly #server: string;
  readonly #agent: Agent;
  readonly #headers: Record<string, string>;

  constructor(kubeconfig: string) {
    const { clusters, users } = parse(readFileSync(kubeconfig, 'utf8'));
    const [{ cluster }] = clusters;
    const [{ user }] = users;
    const decode = (data?: string): Buffer | undefined => (data ? Buffer.from(data, 'base64') : undefined);
    this.#server = cluster.server;
    this.#headers = user.token ? { authorization: `Bearer ${user.token}` } : {};
    this.#agent = new Agent({
      keepAlive: true,
      ca: decode(cluster['certificate-authority-data']),
      cert: decode(user['client-certificate-data']),
      key: decode(user['client-key-data']),
    });
  }

  /** The body at `path`, or nothing when it is not found. */
  async read(path: string): Promise<string | undefined> {
    const response = await this.#open(path, AbortSignal.timeout(60_000));
    const body = await text(response);
    if (response.statusCode === 404) return undefined;
    if (response.statusCode !== 200) throw new Error(`GET ${path} gave ${response.statusCode}: ${body}`);
    return body;
  }

  /**
   * Reports each object as ADDED and resolves, then reports every change until `signal`. A watch that may have missed
   * one ends in an unhandled rejection: a test that expects no change must not pass because its watch was dead.
   */
  async watch<T>(path: string, signal: AbortSignal, onChange: (type: string, object: T) => void): Promise<void> {
    const list = await this.read(path);
    if (list === undefined) throw new Error(`GET ${path} gave 404`);
    const { items, metadata } = JSON.parse(list);
    for (const item of items) onChange('ADDED', item);
    let version: string = metadata.resourceVersion;

    const follow = async (): Promise<void> => {
      const query = `watch=true&allowWatchBookmarks=true&resourceVersion=${version}`;
      const response = await this.#open(`${path}?${query}`, signal);
      if (response.statusCode !== 200) throw new Error(await text(response));
      for await (const line of createInterface({ input: response })) {
        const { type, object } = JSON.parse(line);
        if (type === 'ERROR') throw new Error(object.message);
        version = object.metadata.resourceVersion;
        if (type !== 'BOOKMARK') onChange(type, object);
      }
      // The API server ends a watch that is old or that reads too slowly.
      if (!signal.aborted) return follow();
    };
    follow().catch((cause) => {
      if (!signal.aborted) throw new Error(`The watch on ${path} broke`, { cause });
    });
  }

  #open(path: string, signal: AbortSignal): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const options = { agent: this.#agent, headers: this.#headers, signal };
      request(this.#server + path, options, resolve)
        .on('error', reject)
        .end();
    });
  }
}
