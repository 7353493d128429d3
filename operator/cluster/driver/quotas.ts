import type { V1ResourceQuota } from '@kubernetes/client-node';
import { because, type Cause } from '../../../reasons/table.ts';
import { amountOf } from '../../api/quantity.ts';
import { podsOf, type Spec } from '../../api/spec.ts';
import type { ExperimentContext } from '../context.ts';
import { hasCode } from '../kube/api-error.ts';
import { pathOf } from '../kube/paths.ts';
import type { AsJson, Container, PodSpec } from '../kube/pod.ts';
import { listOf, requestsOf } from '../pods/template.ts';
import { formatAmount, timesIn } from './capacity.ts';
import { samplePod } from './dry-run.ts';

type Quota = AsJson<V1ResourceQuota>;

/** The least that a pod uses, by a quota's names. Webhooks can only add to it. */
function usageOf(pod: PodSpec): Map<string, number> {
  const usage = new Map([
    ['pods', 1],
    ['count/pods', 1],
  ]);
  for (const [name, amount] of requestsOf(pod)) {
    usage.set(`requests.${name}`, amount);
    if (!name.includes('/')) usage.set(name, amount);
  }
  const onlyLimits = (each: Container): Container => ({ ...each, resources: { limits: each.resources?.limits } });
  const [containers, initContainers] = [pod.containers.map(onlyLimits), listOf(pod.initContainers).map(onlyLimits)];
  // The pod's own limits replace those of its containers. A quota counts only these three.
  for (const [name, amount] of pod.resources ? [] : requestsOf({ containers, initContainers }))
    if (['cpu', 'memory', 'ephemeral-storage'].includes(name)) usage.set(`limits.${name}`, amount);
  return usage;
}

/** Whether a quota is too small for that many pods even when it is unused. One with a scope may not count them. */
export function quotaCause(pod: PodSpec, pods: number, quotas: Quota[]): Cause | undefined {
  for (const { metadata, spec: { hard = {}, scopes, scopeSelector } = {} } of quotas) {
    if (scopes?.length || scopeSelector?.matchExpressions?.length) continue;
    for (const [name, amount] of usageOf(pod)) {
      if (hard[name] === undefined || amount === 0 || timesIn(amountOf(hard[name]), amount) >= pods) continue;
      const needed = formatAmount(name.replace(/^(requests|limits)\./, ''), pods * amount);
      return because(
        'QuotaExceeded',
        `The ${pods} pods of spec.workers.podsPerTrial need ${needed} of ${name} with their sidecars, and all of the ResourceQuota ${metadata?.name} is ${hard[name]}. Raise it, or ask for less`,
      );
    }
  }
  return undefined;
}

/** A single pod just waits for its quota. Several would take a part of it and free it again, for ever. */
export async function checkQuotas(context: ExperimentContext, spec: Spec): Promise<Cause | undefined> {
  if (podsOf(spec) === 1) return undefined;
  try {
    const { items } = await context.api.list<Quota>(pathOf('resourcequotas', context.owner.namespace));
    return quotaCause(await context.pods.preview(samplePod(context, spec)), podsOf(spec), items);
  } catch (error) {
    if (hasCode(error, 403)) return undefined;
    throw error;
  }
}
