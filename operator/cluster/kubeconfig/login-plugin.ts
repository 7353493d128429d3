import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { isatty } from 'node:tty';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { messageOf } from '../kube/api-error.ts';
import type { Credential } from '../kube/endpoint.ts';
import { pemOf } from './files.ts';
import type { ClusterEntry, PluginEntry } from './schema.ts';

const GROUP = 'client.authentication.k8s.io';
const VERSIONS = [`${GROUP}/v1`, `${GROUP}/v1beta1`];
const MODES = ['Never', 'IfAvailable', 'Always'];

const answerSchema = z.object({
  apiVersion: z.string(),
  status: z.object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
  }),
});

let running = 0;

/** While a plugin runs it may show a prompt, which nothing may draw over. */
export const isLoggingIn = (): boolean => running > 0;

export function checkPlugin({ command, apiVersion = '', interactiveMode, env }: PluginEntry): void {
  if (!command) throw new Error('its exec has no command');
  if (!VERSIONS.includes(apiVersion)) throw new Error(`its exec.apiVersion must be ${VERSIONS.join(' or ')}`);
  if (interactiveMode ? !MODES.includes(interactiveMode) : apiVersion === VERSIONS[0])
    throw new Error(`its exec.interactiveMode must be one of ${MODES.join(', ')}`);
  if (env.some(({ name }) => !name)) throw new Error('its exec.env has a variable with no name');
}

/** Runs a user's `exec` command by Kubernetes' protocol for credential plugins. */
export async function logIn(plugin: PluginEntry, cluster: ClusterEntry, env: NodeJS.ProcessEnv): Promise<Credential> {
  running++;
  try {
    return credentialFrom(await run(plugin, cluster, env), plugin);
  } catch (error) {
    throw new Error(`the login plugin ${plugin.command} ${messageOf(error)}`);
  } finally {
    running--;
  }
}

async function run(plugin: PluginEntry, cluster: ClusterEntry, env: NodeJS.ProcessEnv): Promise<string> {
  const { command = '', args, apiVersion, interactiveMode, installHint } = plugin;
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive)
    throw new Error('has interactiveMode Always, but standard input is not a terminal');
  const spec = { ...(plugin.provideClusterInfo && { cluster: clusterInfo(cluster) }), interactive };
  const child = spawn(command, args, {
    env: {
      ...env,
      ...Object.fromEntries(plugin.env.map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const chunks: Buffer[] = [];
  child.stdout.on('data', (chunk: Buffer) => chunks.push(chunk));
  const [code, signal] = await once(child, 'close').catch((error: NodeJS.ErrnoException) => {
    const problem = error.code === 'ENOENT' ? 'was not found' : `cannot be started: ${error.message}`;
    throw new Error([problem, installHint].filter(Boolean).join('\n'));
  });
  if (code !== 0) throw new Error(signal ? `was ended by ${signal}` : `exited with ${code}`);
  return Buffer.concat(chunks).toString();
}

function clusterInfo(cluster: ClusterEntry): object {
  const ca = pemOf(cluster, 'certificate-authority');
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'] || undefined,
    config: cluster.extensions.find(({ name }) => name === `${GROUP}/exec`)?.extension ?? null,
  };
}

/** No message quotes the output, which holds the secret. */
function credentialFrom(output: string, plugin: PluginEntry): Credential {
  const document = parseDocument(output);
  const answer = answerSchema.safeParse(document.errors.length === 0 ? document.toJS() : undefined);
  if (!answer.success) {
    const field = answer.error.issues[0]?.path.join('.');
    throw new Error(`did not print an ExecCredential${field ? `: ${field} is missing or invalid` : ''}`);
  }
  const { apiVersion, status } = answer.data;
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp: expiry } = status;
  if (apiVersion !== plugin.apiVersion)
    throw new Error(`answered with ${apiVersion}, but the kubeconfig asks for ${plugin.apiVersion}`);
  if (!cert !== !key) throw new Error('printed only one of a certificate and its key');
  if (!token && !cert) throw new Error('printed neither a token nor a certificate');
  return {
    headers: token ? { authorization: `Bearer ${token}` } : {},
    ...(cert && key && { cert, key }),
    expiresAt: expiry ? Date.parse(expiry) : Infinity,
  };
}
