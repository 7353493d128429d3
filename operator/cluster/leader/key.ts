import { randomBytes } from 'node:crypto';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';

const KEY_BYTES = 32;

interface Secret {
  data?: { key?: string };
}

/** The key that pods' tokens come from. It has no owner, so running pods still answer after a reinstall. */
export async function loadKey(api: KubeClient, namespace: string, name: string): Promise<Buffer> {
  const secret =
    (await api.find<Secret>(pathOf('secrets', namespace, name))) ??
    (await api.create<Secret>(pathOf('secrets', namespace), {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name, labels: { 'app.kubernetes.io/name': 'tunelet' } },
      immutable: true,
      data: { key: randomBytes(KEY_BYTES).toString('base64') },
    }));
  const key = Buffer.from(secret.data?.key ?? '', 'base64');
  if (key.length < KEY_BYTES) {
    throw new Error(
      `Secret ${namespace}/${name} needs ${KEY_BYTES} random bytes under "key"; delete it to get a new one`,
    );
  }
  return key;
}
