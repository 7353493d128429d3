import type { V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { because } from '../../../reasons/table.ts';
import type { Spec } from '../../api/spec.ts';
import type { Input } from '../../engine/contract.ts';
import type { ExperimentContext } from '../context.ts';
import { hasCode } from '../kube/api-error.ts';
import { pathOf } from '../kube/paths.ts';
import type { AsJson } from '../kube/pod.ts';
import { capacityCause, type NodeSizes } from './capacity.ts';
import { checkQuotas } from './quotas.ts';
import { readClaimedGpus } from './resource-claims.ts';

export interface Preflight {
  inputs: Input[];
  /** Something is missing, so the checks should be repeated. */
  recheck: boolean;
  /** The GPUs that one pod gets through resource claims. */
  claimedGpus: number;
}

/** Checks a spec against the sizes of the nodes, the quotas and the access modes of its claim, and reads its resource claims. */
export async function preflight(context: ExperimentContext, nodes: NodeSizes, spec: Spec): Promise<Preflight> {
  const [sizes, overQuota, claim, devices] = await Promise.all([
    spec.workers.autoscaler ? [] : nodes.read(),
    checkQuotas(context, spec),
    checkClaim(context, spec),
    readClaimedGpus(context, spec),
  ]);
  const cause = capacityCause(spec, sizes, context.sidecar.resources) ?? overQuota;
  return {
    inputs: [{ type: 'stall', key: 'capacity', cause, blocks: true }, ...claim.inputs],
    recheck: cause !== undefined || claim.recheck || devices.missing,
    claimedGpus: devices.gpus,
  };
}

/** A missing claim is not reported here, since the pods report it. */
async function checkClaim(
  { api, owner }: ExperimentContext,
  { storage }: Spec,
): Promise<Omit<Preflight, 'claimedGpus'>> {
  if (!storage) return { inputs: [], recheck: false };
  try {
    const claim = await api.get<AsJson<V1PersistentVolumeClaim>>(
      pathOf('persistentvolumeclaims', owner.namespace, storage.claimName),
    );
    const modes = claim.spec?.accessModes ?? [];
    const message = `${storage.claimName} is ${modes.join(', ')}; pods on different nodes need ReadWriteMany`;
    const cause = because('ClaimNotShared', `spec.storage.claimName: ${message}`);
    return { inputs: modes.includes('ReadWriteMany') ? [] : [{ type: 'warning', cause }], recheck: false };
  } catch (error) {
    if (hasCode(error, 403, 404)) return { inputs: [], recheck: error.code === 404 };
    throw error;
  }
}
