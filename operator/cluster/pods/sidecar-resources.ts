import { amountOf, type Quantity, type Resources } from '../../api/quantity.ts';
import type { Spec } from '../../api/spec.ts';
import type { Container, PodSpec } from '../kube/pod.ts';
import { listOf, templateOf } from './template.ts';

/** The limits that the sidecar gets where it needs one and the chart has none. */
export const FALLBACK_LIMITS: Record<string, string> = { cpu: '500m', memory: '512Mi' };
/** What a sidecar can still work with. */
export const LEAST_AMOUNTS: Record<string, string> = { cpu: '50m', memory: '96Mi' };
/** A Guaranteed pod reserves all of its limit, so that one is lower. */
const GUARANTEED_LIMITS: Record<string, string> = { ...FALLBACK_LIMITS, cpu: '250m' };

type Amounts = Record<string, Quantity>;
type Sized = Pick<Container, 'resources'>;

const partsOf = (pod: PodSpec): Sized[] => [...pod.containers, ...listOf(pod.initContainers)];

function isGuaranteed({ resources }: Sized): boolean {
  const { requests, limits } = resources ?? {};
  return ['cpu', 'memory'].every((name) => {
    const limit = amountOf(limits?.[name]);
    return limit > 0 && amountOf(requests?.[name] ?? limits?.[name]) === limit;
  });
}

const asText = (amounts: Amounts): Record<string, string> =>
  Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, `${amount}`]));

/**
 * The chart's amounts, adapted to the template, and then the Experiment's own. A quota on a limit needs it on every
 * container, and one container without equal requests and limits makes a pod Burstable.
 */
export function sidecarResources(spec: Spec, chart: Resources): Container['resources'] {
  const template = templateOf(spec);
  const parts = partsOf(template);
  const own = spec.workers.sidecar?.resources;
  const requests: Amounts = { ...chart.requests, ...own?.requests };
  const limits: Amounts = { ...chart.limits, ...own?.limits };
  // Where the pod has resources of its own, those alone decide its class.
  const guaranteed = !template.resources?.limits && parts.length > 0 && parts.every(isGuaranteed);
  for (const [name, fallback] of Object.entries(guaranteed ? GUARANTEED_LIMITS : FALLBACK_LIMITS)) {
    if ([template, ...parts].some(({ resources }) => resources?.limits?.[name])) limits[name] ??= fallback;
    const ofPod = template.resources?.limits?.[name];
    if (ofPod && own?.limits?.[name] === undefined && amountOf(ofPod) < amountOf(limits[name])) limits[name] = ofPod;
    if (!guaranteed) continue;
    const amount = own?.requests?.[name] ?? larger(limits[name] ?? fallback, requests[name]);
    requests[name] = amount;
    if (own?.limits?.[name] === undefined) limits[name] = amount;
  }
  // A request above its limit is invalid, so the one that the Experiment did not set gives way.
  for (const [name, limit] of Object.entries(limits)) {
    const request = requests[name];
    if (request === undefined || amountOf(request) <= amountOf(limit)) continue;
    if (own?.limits?.[name] === undefined) limits[name] = request;
    else if (own.requests?.[name] === undefined) requests[name] = limit;
  }
  return { requests: asText(requests), limits: asText(limits) };
}

function larger(one: Quantity, other: Quantity | undefined): Quantity {
  return other !== undefined && amountOf(other) > amountOf(one) ? other : one;
}
