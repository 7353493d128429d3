import { BlockList, isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { hostOf, portOf } from '../kube/tunnel.ts';

const SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:'];

/** `source` is where the text came from. The text itself stays out of the message: it may hold a password. */
export function parseProxy(text: string, source: string): URL {
  const url = URL.parse(text);
  if (url?.hostname && SCHEMES.includes(url.protocol)) return url;
  throw new Error(`${source} is not a URL that starts with http://, https:// or socks5://`);
}

/** The proxy that a Go program such as kubectl takes from the environment to reach a server. */
export function proxyFromEnvironment(server: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const variable = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const name = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = variable(name);
  const host = hostOf(server);
  if (!proxy || host === 'localhost' || inRange(host, '127.0.0.0', 8) || inRange(host, '::1')) return undefined;
  const exceptions = variable('NO_PROXY').toLowerCase().split(',');
  if (exceptions.some((entry) => covers(entry.trim(), host, portOf(server)))) return undefined;
  return parseProxy(proxy.includes('://') ? proxy : `http://${proxy}`, name);
}

/** Whether an entry of NO_PROXY names this host and port. */
function covers(entry: string, host: string, port: number): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inRange(host, network, Number(bits));
  const [, bracketed, plain, onlyPort] = /^(?:\[(.*)\]|([^:]*)):([^:]*)$/.exec(entry) ?? [];
  const pattern = bracketed ?? plain ?? entry;
  if (!pattern || (onlyPort && onlyPort !== String(port))) return false;
  if (isIP(pattern) || isIP(host)) return inRange(host, pattern);
  const onlySubdomains = /^\*?\./.test(pattern);
  const domain = domainToASCII(pattern.replace(/^\*?\./, ''));
  return domain !== '' && (host.endsWith(`.${domain}`) || (!onlySubdomains && host === domain));
}

function inRange(host: string, network: string, bits?: number): boolean {
  const family = isIP(network);
  const width = family === 4 ? 32 : 128;
  if (!family || !isIP(host) || (bits ?? 0) > width || (family === 6 && isIP(host) === 4)) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? width, family === 4 ? 'ipv4' : 'ipv6');
  return range.check(host, isIP(host) === 4 ? 'ipv4' : 'ipv6');
}
