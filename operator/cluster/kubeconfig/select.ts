import { messageOf } from '../kube/api-error.ts';
import type { Endpoint, Route } from '../kube/endpoint.ts';
import { checkUser, credentialOf, impersonation, type NamedUser, storedCredential, urlLogin } from './credentials.ts';
import { type Kubeconfig, pemOf, readKubeconfig } from './files.ts';
import { podAccess, SERVICE_ACCOUNT } from './in-pod.ts';
import { parseProxy, proxyFromEnvironment } from './proxy-rules.ts';
import { ANONYMOUS, type ClusterEntry } from './schema.ts';

/** kubectl's options of the same names. */
export interface KubeOptions {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
}

interface Selection {
  cluster: ClusterEntry;
  route: Route;
  user: NamedUser;
  namespace?: string;
}

/**
 * Picks the server, the credentials and the namespace that kubectl picks. Where kubectl would guess at a server on
 * localhost, this throws. The client library merges files in another order, so it could pick another cluster.
 */
export function selectCluster(
  options: KubeOptions,
  env: NodeJS.ProcessEnv = process.env,
  serviceAccount = SERVICE_ACCOUNT,
): { endpoint: Endpoint; namespace: string } {
  const config = readKubeconfig(options.kubeconfig, env);
  const pod = podAccess(env, serviceAccount);
  const name = options.context || config.currentContext;
  if (!name && pod) {
    const proxy = proxyFromEnvironment(pod.endpoint.server, env);
    return { endpoint: { ...pod.endpoint, proxy }, namespace: options.namespace || pod.namespace };
  }
  if (config.found.length === 0)
    throw new Error(
      `no kubeconfig was found (looked for ${config.searched.join(', ')}): set KUBECONFIG, or give --kubeconfig`,
    );
  const selection = select(config, name, env);
  const { cluster, route } = selection;
  let { user } = selection;

  /** A login may have put a new token into the file. One for another server is never sent to this one. */
  function reread(): void {
    try {
      const renewed = select(readKubeconfig(options.kubeconfig, env), name, env);
      if (renewed.cluster.server === cluster.server) user = renewed.user;
    } catch {
      // The file may be half written. The next refusal reads it again.
    }
  }
  const credential: Endpoint['credential'] = async (refused) => {
    // kubectl may have used up the refresh token, and stored the next one.
    if (refused || user['auth-provider']) reread();
    const headers = { ...urlLogin(route.server), ...impersonation(user) };
    // kubectl does not send the user's secrets in the clear.
    if (route.server.protocol === 'http:') return { headers, expiresAt: Infinity };
    const own = await credentialOf(user, cluster, env).catch((error) => failAt(`user "${user.name}"`, error));
    return { ...own, headers: { ...own.headers, ...headers } };
  };
  const namespace = options.namespace || selection.namespace || pod?.namespace || 'default';
  return { endpoint: { ...route, credential }, namespace };
}

function select(config: Kubeconfig, name: string | undefined, env: NodeJS.ProcessEnv): Selection {
  const context = name === undefined ? undefined : config.contexts.get(name);
  if (!context) {
    const problem = name ? `has no context "${name}"` : 'has no current context';
    const known = [...config.contexts.keys()].join(', ') || '(none)';
    throw new Error(`the kubeconfig ${problem}; with --context, pick one of: ${known}`);
  }
  const cluster = config.clusters.get(context.cluster);
  if (!cluster)
    throw new Error(`the kubeconfig has no cluster "${context.cluster}", which the context "${name}" names`);
  const route = within(`cluster "${context.cluster}"`, () => routeTo(cluster, env));
  const secure = route.server.protocol === 'https:';
  if (secure && context.user && !config.users.has(context.user))
    throw new Error(`the kubeconfig has no user "${context.user}", which the context "${name}" names`);
  const user = { file: '', ...ANONYMOUS, ...config.users.get(context.user), name: context.user };
  within(`user "${user.name}"`, () => {
    checkUser(user);
    if (secure) storedCredential(user);
  });
  return { cluster, route, user, namespace: context.namespace };
}

function routeTo(cluster: ClusterEntry, env: NodeJS.ProcessEnv): Route {
  const { server: address, 'insecure-skip-tls-verify': insecure, 'proxy-url': proxyUrl } = cluster;
  if (!address) throw new Error('it has no server');
  const server = URL.parse(address.includes('://') ? address : `http://${address}`);
  if (!server || !/^https?:$/.test(server.protocol))
    throw new Error(`its server ${address} is not an HTTP or HTTPS URL`);
  const ca = pemOf(cluster, 'certificate-authority');
  if (ca && insecure && server.protocol === 'https:')
    throw new Error('it has both a certificate-authority and insecure-skip-tls-verify; remove one');
  const proxy = proxyUrl ? parseProxy(proxyUrl, 'its proxy-url') : proxyFromEnvironment(server, env);
  return { server, ca, insecure, serverName: cluster['tls-server-name'], proxy };
}

function within<T>(entry: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    return failAt(entry, error);
  }
}

function failAt(entry: string, error: unknown): never {
  throw new Error(`the kubeconfig's ${entry}: ${messageOf(error)}`);
}
