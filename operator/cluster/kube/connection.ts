import http from 'node:http';
import https from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';
import { ApiError } from './api-error.ts';

/** Tokens rotate, so credentials are read again this often. */
const CREDENTIALS_MS = 60_000;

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
  readonly #config: KubeConfig;
  readonly #server: string;
  #options?: Promise<https.RequestOptions>;
  #readAt = 0;
  #pool?: { agent: http.Agent; identity: string };

  constructor(config: KubeConfig) {
    const server = config.getCurrentCluster()?.server;
    if (!server) throw new Error('the kubeconfig names no cluster: set a context, or KUBECONFIG');
    this.#config = config;
    this.#server = server.replace(/\/+$/, '');
  }

  /** Resolves when the response's headers have arrived. */
  async open(options: HttpRequest): Promise<http.IncomingMessage> {
    const { method, path, body, signal, silenceMs } = options;
    const base = await this.#credentials();
    signal?.throwIfAborted();
    const transport = this.#server.startsWith('https:') ? https : http;
    return new Promise((resolve, reject) => {
      const headers = { ...base.headers, ...options.headers };
      const request = transport.request(this.#server + path, { ...base, method, headers, signal, timeout: silenceMs });
      let answered = false;
      request.on('timeout', () => request.destroy(new Error(`no answer within ${silenceMs / 1000} s`)));
      request.on('response', (response) => {
        answered = true;
        if (response.statusCode === 401) this.#options = undefined;
        resolve(response);
      });
      request.on('error', (error: NodeJS.ErrnoException) => {
        if (answered) return;
        if (signal?.aborted) reject(signal.reason);
        // The server closed an idle connection just as it was taken from the pool.
        else if (request.reusedSocket && error.code === 'ECONNRESET') resolve(this.open(options));
        else reject(new ApiError(0, `cannot reach the API server at ${this.#server}: ${error.message || error.code}`));
      });
      request.end(body);
    });
  }

  close(): void {
    this.#pool?.agent.destroy();
  }

  #credentials(): Promise<https.RequestOptions> {
    if (!this.#options || performance.now() - this.#readAt > CREDENTIALS_MS) {
      this.#readAt = performance.now();
      this.#options = this.#read().catch((error) => {
        this.#options = undefined;
        throw error;
      });
    }
    return this.#options;
  }

  async #read(): Promise<https.RequestOptions> {
    const options: https.RequestOptions = {};
    await this.#config.applyToHTTPSOptions(options);
    if (this.#config.getCurrentCluster()?.proxyUrl) return options;
    const { ca, cert, key, pfx, passphrase, rejectUnauthorized = true, servername, headers, auth } = options;
    const identity = `${ca}${cert}`;
    if (this.#pool?.identity !== identity) {
      // With the TLS settings in the agent, it need not put them into a pool key for each request.
      const settings = { keepAlive: true, keepAliveMsecs: 15_000, maxFreeSockets: 32, timeout: 60_000 };
      const tls = { ca, cert, key, pfx, passphrase, rejectUnauthorized, ...(servername && { servername }) };
      const secure = this.#server.startsWith('https:');
      this.#pool = { agent: secure ? new https.Agent({ ...settings, ...tls }) : new http.Agent(settings), identity };
    }
    return { agent: this.#pool.agent, headers, auth };
  }
}
