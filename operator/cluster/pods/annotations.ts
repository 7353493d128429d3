import { SIDECAR_PORT } from '../../../trial-runner/protocol/pod.ts';
import type { Pod } from '../kube/pod.ts';

const SCRAPE = { 'prometheus.io/scrape': 'true', 'prometheus.io/port': `${SIDECAR_PORT}` };
const KEEP_NODE = { 'karpenter.sh/do-not-disrupt': 'true', 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' };
/** Istio uses no mutual TLS for a pod's own address, so under STRICT its proxy would refuse the operator. */
const ISTIO_BYPASS = 'traffic.sidecar.istio.io/excludeInboundPorts';

interface Facts {
  scraped: boolean;
  /** Its work would start again from the beginning after an eviction. */
  losesWork: boolean;
}

/** Tells Prometheus, autoscalers and Istio how to treat the pod. The template overrides the first two, and adds ports. */
export function withPlatformAnnotations(pod: Pod, { scraped, losesWork }: Facts): Pod {
  const own = pod.metadata.annotations;
  const ports = new Set([...(own?.[ISTIO_BYPASS]?.match(/[^\s,]+/g) ?? []), `${SIDECAR_PORT}`]);
  const annotations = {
    ...(scraped && SCRAPE),
    ...(losesWork && KEEP_NODE),
    ...own,
    [ISTIO_BYPASS]: [...ports].join(','),
  };
  return { ...pod, metadata: { ...pod.metadata, annotations } };
}
