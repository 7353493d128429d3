import http from 'node:http';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import tls from 'node:tls';
import { hostOf, sni, tunnel } from './tunnel.ts';

/** The way to a server, and how to recognise it. */
export interface Route {
  server: URL;
  /** By default the machine's certificate authorities are trusted. */
  ca?: string;
  insecure?: boolean;
  /** The name in the server's certificate, if it is not the one in the URL. */
  serverName?: string;
  proxy?: URL;
}

export interface Credential {
  headers: Record<string, string | string[]>;
  cert?: string;
  key?: string;
  /** When to get another, by `Date.now()`. */
  expiresAt: number;
}

export interface Endpoint extends Route {
  /** `refused` says that the server did not accept the previous one. */
  credential(refused: boolean): Promise<Credential>;
}

const POOL = { keepAlive: true, keepAliveMsecs: 15_000, maxFreeSockets: 32, timeout: 60_000 };

/** A pool of connections that show one client certificate. */
export function agentFor(route: Route, { cert, key }: Pick<Credential, 'cert' | 'key'>): http.Agent {
  const { server, proxy, serverName = hostOf(server) } = route;
  const secure = server.protocol === 'https:';
  if (!secure && !proxy) return new http.Agent(POOL);
  const ca = route.ca ?? [...tls.getCACertificates('default'), ...tls.getCACertificates('system')];
  // Like Go, trust an intermediate authority without its root.
  const secureContext = tls.createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  const trust = { secureContext, rejectUnauthorized: !route.insecure };
  const identity: tls.ConnectionOptions = {
    ...sni(serverName),
    checkServerIdentity: (_, certificate) => tls.checkServerIdentity(serverName, certificate),
  };
  const agent = secure ? new https.Agent({ ...POOL, ...trust, ...identity }) : new http.Agent(POOL);
  if (!proxy) return agent;
  agent.createConnection = (_, done) => {
    tunnel(proxy, server, trust).then(
      (socket) => done?.(null, secure ? tls.connect({ ...trust, ...identity, socket }) : socket),
      (error) => done?.(error, undefined as unknown as Duplex),
    );
    return undefined;
  };
  return agent;
}
