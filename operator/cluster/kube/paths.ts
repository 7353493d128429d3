import { API_VERSION } from '../../api/names.ts';

const GROUPS = {
  experiments: `/apis/${API_VERSION}`,
  trials: `/apis/${API_VERSION}`,
  leases: '/apis/coordination.k8s.io/v1',
  configmaps: '/api/v1',
  events: '/api/v1',
  limitranges: '/api/v1',
  resourcequotas: '/api/v1',
  nodes: '/api/v1',
  persistentvolumeclaims: '/api/v1',
  pods: '/api/v1',
  secrets: '/api/v1',
} as const;
export type Resource = keyof typeof GROUPS;

/** With no namespace: the objects of all namespaces. With no name: the collection. */
export function pathOf(resource: Resource, namespace?: string, name?: string): string {
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${GROUPS[resource]}${scope}/${resource}${name ? `/${encodeURIComponent(name)}` : ''}`;
}

export function resourceOf(path: string): string {
  return /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/[^/]+)?\/([^/?]+)/.exec(path)?.[1] ?? 'other';
}
