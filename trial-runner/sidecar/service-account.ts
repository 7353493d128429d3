import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { getCACertificates, setDefaultCACertificates } from 'node:tls';

const MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Trusts the authority that signs OpenShift's services, if the pod has it, and returns a reader of the pod's token. */
export function useServiceAccount(folder = MOUNT): () => Promise<string> {
  const authority = join(folder, 'service-ca.crt');
  if (existsSync(authority)) setDefaultCACertificates([...getCACertificates(), readFileSync(authority, 'utf8')]);
  // The kubelet replaces the token before it expires.
  return async () => {
    const path = join(folder, 'token');
    if (existsSync(path)) return (await readFile(path, 'utf8')).trim();
    throw new Error("Prometheus needs the pod's token: set spec.template.spec.automountServiceAccountToken to true");
  };
}
