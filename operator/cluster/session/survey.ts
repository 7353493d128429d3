import type { Spec } from '../../api/spec.ts';
import type { Input } from '../../engine/contract.ts';
import { hasCode } from '../kube/api-error.ts';
import { pathOf } from '../kube/paths.ts';
import { because } from '../reasons.ts';
import type { Site } from '../workers/site.ts';
import { capacityCause, type NodeSizes } from './capacity.ts';

export interface Survey {
  inputs: Input[];
  /** Something is lacking, so it is worth another look. */
  provisional: boolean;
}

interface Claim {
  spec: { accessModes?: string[] };
}

/** What the nodes and the claim mean for a spec. */
export async function survey(site: Site, nodes: NodeSizes, spec: Spec): Promise<Survey> {
  const [sizes, claim] = await Promise.all([spec.workers.autoscaler ? [] : nodes.read(), surveyClaim(site, spec)]);
  const cause = capacityCause(spec, sizes);
  return {
    inputs: [{ type: 'stall', key: 'capacity', cause, blocks: true }, ...claim.inputs],
    provisional: cause !== undefined || claim.provisional,
  };
}

/** A missing claim is not told here, since its pods show that. */
async function surveyClaim({ api, owner }: Site, { storage }: Spec): Promise<Survey> {
  if (!storage) return { inputs: [], provisional: false };
  try {
    const claim = await api.get<Claim>(pathOf('persistentvolumeclaims', owner.namespace, storage.claimName));
    const modes = claim.spec.accessModes ?? [];
    const message = `${storage.claimName} is ${modes.join(', ')}; pods on different nodes need ReadWriteMany`;
    const cause = because('ClaimNotShared', `spec.storage.claimName: ${message}`);
    return { inputs: modes.includes('ReadWriteMany') ? [] : [{ type: 'warning', cause }], provisional: false };
  } catch (error) {
    if (hasCode(error, 403, 404)) return { inputs: [], provisional: error.code === 404 };
    throw error;
  }
}
