import { once } from 'node:events';
import http from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import { SocksClient } from 'socks';

const TIMEOUT_MS = 30_000;
const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'socks5:': 1080, 'socks5h:': 1080 };

/** Without the brackets of an IPv6 address. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');
export const portOf = (url: URL): number => Number(url.port || DEFAULT_PORTS[url.protocol]);

/** A connection to the server through a proxy, which looks up the server's name. `tls` is for an HTTPS proxy. */
export async function tunnel(proxy: URL, server: URL, tls: ConnectionOptions): Promise<Socket> {
  const [userId, password] = [proxy.username, proxy.password].map(decodeURIComponent);
  const at = { host: hostOf(proxy), port: portOf(proxy) };
  if (proxy.protocol.startsWith('socks')) {
    const { socket } = await SocksClient.createConnection({
      command: 'connect',
      proxy: { ...at, type: 5, userId, password },
      destination: { host: hostOf(server), port: portOf(server) },
      timeout: TIMEOUT_MS,
    });
    return socket;
  }
  const path = `${server.hostname}:${portOf(server)}`;
  const login = userId && { 'proxy-authorization': `Basic ${Buffer.from(`${userId}:${password}`).toString('base64')}` };
  // With no agent, the proxy's certificate is checked for its own name, and not for the Host header's.
  const request = http.request({
    method: 'CONNECT',
    path,
    headers: { host: path, connection: 'keep-alive', ...login },
    createConnection: () =>
      proxy.protocol === 'https:' ? connectTls({ ...tls, ...at, ...sni(at.host) }) : connect(at),
  });
  const timer = setTimeout(() => request.destroy(new Error('the proxy did not answer')), TIMEOUT_MS);
  const [response, socket] = await once(request.end(), 'connect').finally(() => clearTimeout(timer));
  if (response.statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`the proxy answered ${response.statusCode} ${response.statusMessage}`);
}

/** TLS sends a name to the server, but never an address. */
export const sni = (host: string): { servername: string } => ({ servername: isIP(host) ? '' : host });
