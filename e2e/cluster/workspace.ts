import { chmod, mkdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { V1PersistentVolumeClaim } from '@kubernetes/client-node';
import type { Cluster } from './cluster.ts';
import { withMounts } from './docker/engines.ts';
import { pathOnNodes, STATE } from './state.ts';
import { until } from './until.ts';

export const VOLUMES = join(STATE, 'volumes');

export function restrictedNamespace(name: string): object {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
}

/** Creates a bound ReadWriteMany claim for what each node has at `path`. */
export async function createClaim(cluster: Cluster, namespace: string, claim: string, path: string): Promise<void> {
  const size = { storage: '10Gi' };
  const shared = { accessModes: ['ReadWriteMany'], storageClassName: '' };
  const volumeName = `${namespace}-${claim}`;
  await cluster.apply(
    [
      restrictedNamespace(namespace),
      {
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name: volumeName, labels: { namespace } },
        spec: { ...shared, capacity: size, hostPath: { path }, claimRef: { namespace, name: claim } },
      },
      {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { namespace, name: claim },
        spec: { ...shared, resources: { requests: size }, volumeName },
      },
    ],
    '--validate=false',
  );
  const objects = `/api/v1/namespaces/${namespace}`;
  await until(`the namespace ${namespace} to be usable`, async () => {
    await cluster.api(`${objects}/serviceaccounts/default`);
    const { status } = await cluster.api<V1PersistentVolumeClaim>(`${objects}/persistentvolumeclaims/${claim}`);
    return status?.phase === 'Bound';
  });
}

/**
 * Creates a `restricted` namespace with a claim that all nodes share, and returns the claim's folder on this machine.
 * With `tmpfsSize`, the claim really has only that much room.
 */
export async function createWorkspace(
  cluster: Cluster,
  namespace: string,
  claim: string,
  tmpfsSize?: string,
): Promise<string> {
  const folder = join(VOLUMES, namespace);
  await mkdir(folder, { recursive: true });
  await chmod(folder, 0o777);
  const path = pathOnNodes(folder);
  if (tmpfsSize) await cluster.onNode(['mount', '-t', 'tmpfs', '-o', `size=${tmpfsSize},mode=777`, 'volume', path]);
  await createClaim(cluster, namespace, claim, path);
  return tmpfsSize ? withMounts(cluster.handle.engines.nodes, await realpath(folder)) : folder;
}

/** Resolves once the pods are gone, so that their GPUs are free. The files stay until the cluster stops. */
export async function deleteWorkspace(cluster: Cluster, namespace: string): Promise<void> {
  await cluster.kubectl(['delete', 'namespace', namespace, '--wait=false', '--ignore-not-found']);
  await cluster.kubectl(['delete', 'persistentvolumes', `--selector=namespace=${namespace}`, '--wait=false']);
  // The namespace controller would delete them only after five seconds.
  await cluster.kubectl(['delete', 'pods', '--all', `--namespace=${namespace}`, '--grace-period=1', '--wait=false']);
  await until(`the pods of ${namespace} to end`, async () => {
    const { items } = await cluster.api<{ items: unknown[] }>(`/api/v1/namespaces/${namespace}/pods`);
    return items.length === 0;
  });
}
