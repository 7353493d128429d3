import http from 'node:http';
import https from 'node:https';
import { isDeepStrictEqual } from 'node:util';
import { ApiError } from './api-error.ts';
import { agentFor, type Credential, type Endpoint } from './endpoint.ts';

export interface HttpRequest {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string;
  /** The longest time without data, before the response and within it. */
  silenceMs: number;
  signal?: AbortSignal;
}

/** Kept-alive connections to one API server. The client library would do a new TLS handshake for each request. */
export class Connection {
  /** With no slash at the end. */
  readonly server: string;
  readonly #endpoint: Endpoint;
  #credential?: Credential;
  #renewal?: Promise<Credential>;
  #pool?: { agent: http.Agent; cert?: string };

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.server = endpoint.server.origin + endpoint.server.pathname.replace(/\/+$/, '');
  }

  /** Resolves when the response's headers have arrived. After a 401 it tries once more, if there is a new credential. */
  async open(options: HttpRequest): Promise<http.IncomingMessage> {
    const used = await this.#current();
    const response = await this.#send(options, used);
    if (response.statusCode !== 401) return response;
    const renewed = await this.#current(used).catch((error) => {
      response.destroy();
      throw new ApiError(401, `the API server refused the credentials, and renewing them failed: ${error.message}`);
    });
    if (renewed.cert === used.cert && isDeepStrictEqual(renewed.headers, used.headers)) return response;
    response.resume();
    return this.#send(options, renewed);
  }

  /** For a request that another library sends, such as a WebSocket's. */
  async requestOptions(): Promise<Pick<http.RequestOptions, 'agent' | 'headers'>> {
    const credential = await this.#current();
    return { agent: this.#agent(credential), headers: credential.headers };
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  #send(options: HttpRequest, credential: Credential): Promise<http.IncomingMessage> {
    const { method, path, body, signal, silenceMs } = options;
    signal?.throwIfAborted();
    const { server, proxy } = this.#endpoint;
    const transport = server.protocol === 'https:' ? https : http;
    const agent = this.#agent(credential);
    return new Promise((resolve, reject) => {
      const headers = { ...credential.headers, ...options.headers };
      const request = transport.request(this.server + path, { agent, method, headers, signal, timeout: silenceMs });
      let answered = false;
      request.on('timeout', () => request.destroy(new Error(`no answer within ${silenceMs / 1000} s`)));
      request.on('response', (response) => {
        answered = true;
        resolve(response);
      });
      request.on('error', (error: NodeJS.ErrnoException) => {
        if (answered) return;
        const place = proxy ? `${this.server} through the proxy ${proxy.host}` : this.server;
        if (signal?.aborted) reject(signal.reason);
        // The server closed an idle connection just as it was taken from the pool.
        else if (request.reusedSocket && error.code === 'ECONNRESET') resolve(this.#send(options, credential));
        else reject(new ApiError(0, `cannot reach the API server at ${place}: ${error.message || error.code}`));
      });
      // With a string as the body, Node would encode the headers a second time.
      request.end(body && Buffer.from(body));
    });
  }

  /** Requests share one renewal, so that a login plugin asks its user once. */
  async #current(refused?: Credential): Promise<Credential> {
    const known = this.#credential;
    if (!this.#renewal && known && known !== refused && Date.now() < known.expiresAt) return known;
    this.#renewal ??= this.#endpoint
      .credential(refused !== undefined)
      .then((credential) => (this.#credential = credential))
      .finally(() => (this.#renewal = undefined));
    return this.#renewal;
  }

  #agent(credential: Credential): http.Agent {
    if (!this.#pool || this.#pool.cert !== credential.cert)
      this.#pool = { agent: agentFor(this.#endpoint, credential), cert: credential.cert };
    return this.#pool.agent;
  }
}
