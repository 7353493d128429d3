import type { V1LimitRangeItem } from '@kubernetes/client-node';
import { amountOf } from '../../api/quantity.ts';
import type { Container, PodSpec } from '../kube/pod.ts';
import { FALLBACK_LIMITS, LEAST_AMOUNTS } from './sidecar-resources.ts';
import { listOf, SIDECAR } from './template.ts';

/** The client's type renames `default`. */
export type LimitRangeItem = Omit<V1LimitRangeItem, '_default'> & { default?: Record<string, string> };

/** In whole units: thousandths of a CPU, or bytes. */
interface Bounds {
  min: number;
  max: number;
  ratio: number;
}

const FIELDS = ['min', 'max', 'default', 'defaultRequest', 'maxLimitRequestRatio'] as const;

function unitsOf(name: string, quantity: string | undefined): number | undefined {
  return quantity === undefined ? undefined : Math.round(amountOf(quantity) * (name === 'cpu' ? 1000 : 1));
}

function quantityOf(name: string, units: number): string {
  if (name === 'cpu') return `${units}m`;
  return units > 0 && units % 2 ** 20 === 0 ? `${units / 2 ** 20}Mi` : `${units}`;
}

/** The first LimitRange that has a default for a resource decides it. */
function defaultsOf(items: LimitRangeItem[], field: 'default' | 'defaultRequest'): Record<string, string> {
  return Object.assign({}, ...items.toReversed().map((item) => (item.type === 'Container' ? item[field] : undefined)));
}

/** The container as admission completes it. Before that, a missing request becomes the container's own limit. */
export function withDefaults(container: Container, items: LimitRangeItem[]): Container {
  const { requests, limits } = container.resources ?? {};
  const resources = {
    requests: { ...defaultsOf(items, 'defaultRequest'), ...limits, ...requests },
    limits: { ...defaultsOf(items, 'default'), ...limits },
  };
  return { ...container, resources };
}

/** What the pod's other containers request and are limited to, once they have the defaults. */
function othersOf(pod: PodSpec, items: LimitRangeItem[], name: string): { request: number; limit: number } {
  const natives = listOf(pod.initContainers).filter(({ restartPolicy }) => restartPolicy === 'Always');
  const total = { request: 0, limit: 0 };
  for (const other of [...pod.containers, ...natives].filter((container) => container.name !== SIDECAR)) {
    const { requests, limits } = withDefaults(other, items).resources ?? {};
    total.request += unitsOf(name, requests?.[name]) ?? 0;
    total.limit += unitsOf(name, limits?.[name]) ?? 0;
  }
  return total;
}

function boundsOf(pod: PodSpec, items: LimitRangeItem[], name: string, needed: number): Bounds {
  const others = othersOf(pod, items, name);
  const bounds = { min: 0, max: Infinity, ratio: Infinity };
  for (const { type, min, max, maxLimitRequestRatio } of items) {
    const taken = type === 'Pod' ? others : { request: 0, limit: 0 };
    const room = (unitsOf(name, max?.[name]) ?? Infinity) - taken.limit;
    bounds.min = Math.max(bounds.min, (unitsOf(name, min?.[name]) ?? 0) - taken.request);
    // Where the template leaves the sidecar too little, the API server's refusal says more than a starved sidecar would.
    if (taken.limit === 0 || room >= needed) bounds.max = Math.min(bounds.max, room);
    bounds.ratio = Math.min(bounds.ratio, amountOf(maxLimitRequestRatio?.[name]) || Infinity);
  }
  return bounds;
}

/** The API server compares in thousandths and in floating point, so an exact ratio may still be too high. */
function leastRequest(limit: number, ratio: number): number {
  const request = Math.ceil(limit / ratio);
  return (limit / request) * 1000 > Math.round(ratio * 1000) ? request + 1 : request;
}

/** The amounts nearest to the sidecar's own that the namespace's LimitRanges admit. */
export function withinLimitRanges(sidecar: Container, pod: PodSpec, all: LimitRangeItem[]): Container['resources'] {
  const items = all.filter(({ type }) => type === 'Container' || type === 'Pod');
  const [requests, limits] = [{ ...sidecar.resources?.requests }, { ...sidecar.resources?.limits }];
  for (const name of new Set(items.flatMap((item) => FIELDS.flatMap((field) => Object.keys(item[field] ?? {}))))) {
    // A maximum is also the default, which would give the sidecar GPUs of its own.
    if (name.includes('/') || name.startsWith('hugepages-')) {
      requests[name] = limits[name] = '0';
      continue;
    }
    const wanted = unitsOf(name, requests[name] ?? limits[name] ?? defaultsOf(items, 'defaultRequest')[name]) ?? 0;
    const needed = Math.min(wanted, unitsOf(name, LEAST_AMOUNTS[name]) ?? Infinity);
    const { min, max, ratio } = boundsOf(pod, items, name, Math.max(1, needed));
    // Without a limit of its own the sidecar would get the default, which is meant for a trainable.
    const given = unitsOf(name, limits[name] ?? FALLBACK_LIMITS[name] ?? defaultsOf(items, 'default')[name]);
    const needsLimit = name in limits || max < Infinity || ratio < Infinity || defaultsOf(items, 'default')[name];
    const limit = needsLimit && given !== undefined ? Math.min(Math.max(given, wanted, min), max) : undefined;
    const least = limit && ratio < Infinity ? leastRequest(limit, ratio) : 0;
    requests[name] = quantityOf(name, Math.min(Math.max(wanted, min, least), limit ?? Infinity));
    if (limit !== undefined) limits[name] = quantityOf(name, limit);
  }
  return { requests, limits };
}
