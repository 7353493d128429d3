import { existsSync } from 'node:fs';
import { unescape as unescapeUrl } from 'node:querystring';
import { createSecureContext } from 'node:tls';
import { messageOf } from '../kube/api-error.ts';
import type { Credential } from '../kube/endpoint.ts';
import { pemOf, readField } from './files.ts';
import { checkPlugin, logIn } from './login-plugin.ts';
import { refresh, usableUntil } from './oidc.ts';
import type { ClusterEntry, UserEntry } from './schema.ts';

/** Tokens and certificates in files rotate, so they are read again this often. */
const REREAD_MS = 60_000;

export type NamedUser = UserEntry & { name: string; file: string };

/** Refuses what kubectl refuses. */
export function checkUser(user: UserEntry): void {
  const provider = user['auth-provider'];
  if ((user.token || user.tokenFile) && (user.username || user.password))
    throw new Error('it has both a token and a username or password; remove one');
  if (user.exec && provider) throw new Error('it has both exec and auth-provider; remove one');
  if (provider && provider.name !== 'oidc')
    throw new Error(`kubectl has no auth-provider "${provider.name}" any more; use your cloud's exec login plugin`);
  if (!user.as && Object.keys(impersonation(user)).length > 0)
    throw new Error('it has as-uid, as-groups or as-user-extra without as');
  if (user.exec) checkPlugin(user.exec);
}

/** What the kubeconfig and the files that it names hold. */
export function storedCredential(user: UserEntry): Credential {
  const cert = pemOf(user, 'client-certificate');
  const key = cert && pemOf(user, 'client-key');
  if (cert && !key) throw new Error('it has a client-certificate and no client-key');
  try {
    if (cert) createSecureContext({ cert, key });
  } catch (error) {
    throw new Error(`its client certificate and key cannot be used: ${messageOf(error)}`);
  }
  const token = tokenOf(user);
  if (token && /[^\t -~]/.test(token)) throw new Error('its token has a line break or another invalid character');
  const basic = user.username && Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64');
  const authorization = token ? `Bearer ${token}` : basic && `Basic ${basic}`;
  return { headers: authorization ? { authorization } : {}, cert, key, expiresAt: Date.now() + REREAD_MS };
}

/** The file wins over the token, which may be an old copy of it. */
function tokenOf({ token, tokenFile }: UserEntry): string | undefined {
  if (!tokenFile || (token && !existsSync(tokenFile))) return token;
  const current = readField('tokenFile', tokenFile).trim() || token;
  if (!current) throw new Error(`its tokenFile ${tokenFile} is empty`);
  return current;
}

/** A stored credential wins over a plugin, as in kubectl. */
export async function credentialOf(
  user: NamedUser,
  cluster: ClusterEntry,
  env: NodeJS.ProcessEnv,
): Promise<Credential> {
  const stored = storedCredential(user);
  if (stored.headers.authorization) return stored;
  if (user.exec && !stored.cert) return logIn(user.exec, cluster, env);
  const settings = user['auth-provider']?.config;
  if (!settings) return stored;
  if (usableUntil(settings['id-token']) <= Date.now()) await refresh(settings, user.name, user.file, env);
  const expiresAt = Math.min(stored.expiresAt, usableUntil(settings['id-token']));
  return { ...stored, headers: { authorization: `Bearer ${settings['id-token']}` }, expiresAt };
}

/** A user and a password in the server's URL, which kubectl sends in place of a token. */
export function urlLogin({ username, password }: URL): Credential['headers'] {
  const login = Buffer.from(unescapeUrl(`${username}:${password}`));
  return username ? { authorization: `Basic ${login.toString('base64')}` } : {};
}

export function impersonation(user: UserEntry): Credential['headers'] {
  const extras = Object.entries(user['as-user-extra']).map(([key, values]): [string, string[]] => [
    `impersonate-extra-${encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29')}`,
    values,
  ]);
  const headers: [string, string[]][] = [
    ['impersonate-user', user.as ? [user.as] : []],
    ['impersonate-uid', user['as-uid'] ? [user['as-uid']] : []],
    ['impersonate-group', user['as-groups']],
    ...extras,
  ];
  // Node sends each character of a header as one byte, and the server reads UTF-8.
  const bytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(
    headers.flatMap(([name, values]) => (values.length > 0 ? [[name, values.map(bytes)]] : [])),
  );
}
