import type { V1OwnerReference } from '@kubernetes/client-node';
import type { Metadata } from '../api/metadata.ts';
import { API_VERSION, EXPERIMENT_LABEL, GROUP } from '../api/names.ts';

const MANAGED_BY_LABEL = 'app.kubernetes.io/managed-by';
export const MANAGED_SELECTOR = `${MANAGED_BY_LABEL}=tunelet`;

/** The Experiment that an object belongs to. */
export interface Owner {
  name: string;
  namespace: string;
  uid: string;
}

export function asOwner({ name, namespace = '', uid = '' }: Metadata): Owner {
  return { name, namespace, uid };
}

export function ownerReference({ name, uid }: Owner): V1OwnerReference {
  return { apiVersion: API_VERSION, kind: 'Experiment', name, uid, controller: true };
}

export function childMetadata(owner: Owner, name: string): Metadata {
  return {
    name,
    namespace: owner.namespace,
    labels: { [EXPERIMENT_LABEL]: owner.name, [MANAGED_BY_LABEL]: 'tunelet' },
    ownerReferences: [ownerReference(owner)],
  };
}

/** Also matches the children of an earlier experiment of that name, so check `ownerOf` too. */
export function childSelector(owner: Owner): string {
  return `${EXPERIMENT_LABEL}=${owner.name}`;
}

export function ownerOf({ ownerReferences, namespace = '' }: Metadata): Owner | undefined {
  const found = ownerReferences?.find(
    ({ kind, apiVersion }) => kind === 'Experiment' && apiVersion.startsWith(`${GROUP}/`),
  );
  return found && { name: found.name, namespace, uid: found.uid };
}

export function belongsTo(metadata: Metadata, owner: Owner): boolean {
  return ownerOf(metadata)?.uid === owner.uid;
}

export function keyOf({ namespace, name }: { namespace?: string; name: string }): string {
  return `${namespace}/${name}`;
}
