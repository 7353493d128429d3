import type { Spec } from '../../api/spec.ts';
import { hasCode } from '../kube/api-error.ts';
import { pathOf } from '../kube/paths.ts';
import { because } from '../reasons.ts';
import type { Site } from '../workers/site.ts';
import { capacityCause, type NodeSizes } from './capacity.ts';

/** Tells the engine what the nodes and the claim mean for this spec. True when that should be looked at again. */
export async function checkSurroundings(site: Site, nodes: NodeSizes, spec: Spec): Promise<boolean> {
  const [sizes, claimSeen] = await Promise.all([spec.workers.autoscaler ? [] : nodes.read(), checkClaim(site, spec)]);
  const cause = capacityCause(spec, sizes);
  site.tell({ type: 'obstacle', key: 'capacity', cause, blocks: true });
  return cause !== undefined || !claimSeen;
}

/** False while the claim is missing, which a pod will show. */
async function checkClaim(site: Site, { storage }: Spec): Promise<boolean> {
  if (!storage) return true;
  try {
    const path = pathOf('persistentvolumeclaims', site.owner.namespace, storage.claimName);
    const modes = (await site.api.get<{ spec: { accessModes?: string[] } }>(path)).spec.accessModes ?? [];
    if (!modes.includes('ReadWriteMany')) {
      const message = `spec.storage.claimName: ${storage.claimName} is ${modes.join(', ')}; pods on different nodes need ReadWriteMany`;
      site.tell({ type: 'warning', cause: because('ClaimNotShared', message) });
    }
    return true;
  } catch (error) {
    if (hasCode(error, 403, 404)) return error.code === 403;
    throw error;
  }
}
