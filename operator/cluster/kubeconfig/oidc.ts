import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { isMap, isSeq, parseDocument } from 'yaml';
import { z } from 'zod';
import { messageOf } from '../kube/api-error.ts';
import { agentFor } from '../kube/endpoint.ts';
import { pemOf } from './files.ts';
import { proxyFromEnvironment } from './proxy-rules.ts';

type Settings = Record<string, string | undefined>;

/** A token that ends sooner than this may end on its way. */
const MARGIN_MS = 10_000;
const TIMEOUT_MS = 30_000;

/** When a JSON Web Token stops being usable. 0 for one that cannot be read. */
export function usableUntil(token = ''): number {
  try {
    return JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()).exp * 1000 - MARGIN_MS || 0;
  } catch {
    return 0;
  }
}

/** Gets a new ID token for a user with the auth-provider `oidc`, and changes `settings` and the user's file. */
export async function refresh(settings: Settings, user: string, file: string, env: NodeJS.ProcessEnv): Promise<void> {
  const { 'idp-issuer-url': issuer = '', 'client-id': id = '', 'client-secret': secret } = settings;
  const refreshToken = settings['refresh-token'];
  if (!refreshToken) throw new Error('its id-token has expired, and it has no refresh-token; log in again');
  const ca = pemOf(settings, 'idp-certificate-authority');
  try {
    const discovery = await ask(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`, ca, env);
    const { token_endpoint } = z.object({ token_endpoint: z.string() }).parse(discovery);
    const form = { grant_type: 'refresh_token', refresh_token: refreshToken, client_id: id };
    const auth = secret && `${encodeURIComponent(id)}:${encodeURIComponent(secret)}`;
    const answer = await ask(token_endpoint, ca, env, { form, auth });
    const tokens = z.object({ id_token: z.string(), refresh_token: z.string().optional() }).parse(answer);
    Object.assign(settings, { 'id-token': tokens.id_token, 'refresh-token': tokens.refresh_token || refreshToken });
  } catch (error) {
    const problem = error instanceof z.ZodError ? `its answer has no ${error.issues[0]?.path}` : messageOf(error);
    throw new Error(`cannot renew its id-token at ${issuer}: ${problem}`);
  }
  save(settings, user, file);
}

/** A refresh token may work only once, so kubectl needs the new one too. */
function save(settings: Settings, user: string, file: string): void {
  const document = parseDocument(readFileSync(file, 'utf8'), { uniqueKeys: false });
  const users = document.get('users');
  const at = isSeq(users) ? users.items.findIndex((item) => isMap(item) && item.get('name') === user) : -1;
  if (at < 0) return;
  for (const key of ['id-token', 'refresh-token'])
    document.setIn(['users', at, 'user', 'auth-provider', 'config', key], settings[key]);
  writeFileSync(file, document.toString({ lineWidth: 0 }));
}

async function ask(
  address: string,
  ca: string | undefined,
  env: NodeJS.ProcessEnv,
  post?: { form: Record<string, string>; auth?: string },
): Promise<unknown> {
  const server = new URL(address);
  const agent = agentFor({ server, ca, proxy: proxyFromEnvironment(server, env) }, {});
  const headers = post && { 'content-type': 'application/x-www-form-urlencoded' };
  const options = { agent, headers, method: post ? 'POST' : 'GET', auth: post?.auth };
  const transport = server.protocol === 'https:' ? https : http;
  try {
    const request = transport.request(server, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const [response] = await once(request.end(post && String(new URLSearchParams(post.form))), 'response');
    const text = Buffer.concat(await response.toArray()).toString();
    if (response.statusCode !== 200) throw new Error(`it answered ${response.statusCode}: ${text.slice(0, 300)}`);
    return JSON.parse(text);
  } finally {
    agent.destroy();
  }
}
