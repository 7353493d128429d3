import { chmod, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { STATE } from './backend.ts';
import type { Cluster } from './cluster.ts';
import { until } from './until.ts';

export const VOLUMES = join(STATE, 'volumes');

export function restrictedNamespace(name: string): object {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
}

/** Creates a `restricted` namespace with a bound ReadWriteMany claim, and returns the claim's folder on this machine. */
export async function createWorkspace(cluster: Cluster, namespace: string, claim: string): Promise<string> {
  const folder = join(VOLUMES, namespace);
  await mkdir(folder, { recursive: true });
  await chmod(folder, 0o777);
  const size = { storage: '10Gi' };
  const shared = { accessModes: ['ReadWriteMany'], storageClassName: '' };
  await cluster.apply(
    [
      restrictedNamespace(namespace),
      {
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name: namespace },
        spec: { ...shared, capacity: size, hostPath: { path: folder }, claimRef: { namespace, name: claim } },
      },
      {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { namespace, name: claim },
        spec: { ...shared, resources: { requests: size }, volumeName: namespace },
      },
    ],
    '--validate=false',
  );
  const path = `/api/v1/namespaces/${namespace}`;
  await until(`the namespace ${namespace} to be usable`, async () => {
    await cluster.api(`${path}/serviceaccounts/default`);
    const { status } = await cluster.api<V1PersistentVolumeClaim>(`${path}/persistentvolumeclaims/${claim}`);
    return status?.phase === 'Bound';
  });
  return folder;
}

/** Resolves once the pods are gone, so that their GPUs are free. The files stay until the cluster stops. */
export async function deleteWorkspace(cluster: Cluster, namespace: string): Promise<void> {
  const objects = [`namespace/${namespace}`, `persistentvolume/${namespace}`];
  await cluster.kubectl(['delete', ...objects, '--wait=false', '--ignore-not-found']);
  // The namespace controller would delete them only after five seconds.
  await cluster.kubectl(['delete', 'pods', '--all', `--namespace=${namespace}`, '--grace-period=1', '--wait=false']);
  await until(`the pods of ${namespace} to end`, async () => {
    const { items } = await cluster.api<{ items: unknown[] }>(`/api/v1/namespaces/${namespace}/pods`);
    return items.length === 0;
  });
}
