import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { parse } from 'yaml';

/**
 * Reads from the API server over kept connections: tests poll a lot, and each kubectl costs a tenth of a CPU second.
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

  /** Resolves once the watch is open. It then reports each change, until `signal` or the API server ends it. */
  async watch<T>(path: string, signal: AbortSignal, onChange: (type: string, object: T) => void): Promise<void> {
    const response = await this.#open(`${path}?watch=true`, signal);
    if (response.statusCode !== 200) throw new Error(`Watching ${path} gave ${await text(response)}`);
    createInterface({ input: response })
      .on('error', () => {})
      .on('line', (line) => {
        const { type, object } = JSON.parse(line);
        if (type !== 'ERROR') onChange(type, object);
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
