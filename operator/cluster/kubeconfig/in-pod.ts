import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hostOf } from '../../../trial-runner/protocol/pod.ts';
import type { Endpoint } from '../kube/endpoint.ts';
import { storedCredential } from './credentials.ts';
import { ANONYMOUS } from './schema.ts';

export const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The API server and the namespace of the pod that this process runs in. Undefined without a service account. */
export function podAccess(
  env: NodeJS.ProcessEnv,
  folder = SERVICE_ACCOUNT,
): { endpoint: Endpoint; namespace: string } | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(folder, 'token');
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const read = (name: string): string | undefined =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8').trim() : undefined;
  return {
    endpoint: {
      server: new URL(`https://${hostOf(host)}:${port}`),
      ca: read('ca.crt'),
      credential: async () => storedCredential({ ...ANONYMOUS, tokenFile }),
    },
    namespace: env.POD_NAMESPACE || read('namespace') || 'default',
  };
}
