import { parallelOf, podsOf, type Spec } from '../../api/spec.ts';
import type { RequestContext } from '../context.ts';
import { hasCode } from '../kube/api-error.ts';
import { isGpuClass } from '../pods/gpus.ts';
import { listOf, templateOf } from '../pods/template.ts';

/** `v1` came with Kubernetes 1.34. */
const VERSIONS = ['v1', 'v1beta2', 'v1beta1'];

interface Devices {
  deviceClassName?: string;
  /** Absent in a request for all of a node's devices. */
  count?: number;
}

interface ClaimSpec {
  /** `v1beta1` has the fields of `exactly` in the request itself. */
  devices?: { requests?: (Devices & { exactly?: Devices; firstAvailable?: Devices[] })[] };
}

type Reader = Pick<RequestContext, 'api' | 'owner'>;

function gpusIn({ devices }: ClaimSpec): number {
  return listOf(devices?.requests)
    .map((request) => request.exactly ?? request.firstAvailable?.[0] ?? request)
    .reduce((sum, { deviceClassName = '', count = 1 }) => (isGpuClass(deviceClassName) ? sum + count : sum), 0);
}

/** Undefined if it does not exist. */
async function readClaim({ api, owner }: Reader, plural: string, name: string): Promise<ClaimSpec | undefined> {
  for (const version of VERSIONS) {
    const path = `/apis/resource.k8s.io/${version}/namespaces/${owner.namespace}/${plural}/${encodeURIComponent(name)}`;
    const found = await api
      .find<{ spec?: ClaimSpec & { spec?: ClaimSpec } }>(path)
      .catch((error) => (hasCode(error, 400, 403) ? { spec: undefined } : Promise.reject(error)));
    if (found) return found.spec?.spec ?? found.spec ?? {};
  }
  return undefined;
}

/** The GPUs that one pod gets through the template's resource claims. All pods share a claim that is named directly. */
export async function readClaimedGpus(reader: Reader, spec: Spec): Promise<{ gpus: number; missing: boolean }> {
  const pods = Math.ceil(parallelOf(spec) / spec.workers.trialsPerPod) * podsOf(spec);
  const result = { gpus: 0, missing: false };
  for (const { resourceClaimName, resourceClaimTemplateName } of listOf(templateOf(spec).resourceClaims)) {
    const name = resourceClaimName ?? resourceClaimTemplateName;
    if (!name) continue;
    const claim = await readClaim(reader, resourceClaimName ? 'resourceclaims' : 'resourceclaimtemplates', name);
    if (claim) result.gpus += gpusIn(claim) / (resourceClaimName ? pods : 1);
    else result.missing = true;
  }
  return result;
}
