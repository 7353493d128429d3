import type { Cause } from '../../engine/contract.ts';
import { hasCode, isTransient } from '../kube/api-error.ts';
import { backoffMs, pause, persist } from '../kube/backoff.ts';
import { pathOf } from '../kube/paths.ts';
import type { Pod } from '../kube/pod.ts';
import { belongsTo, childSelector, MANAGED_SELECTOR } from '../ownership.ts';
import { creationCause, eventCause, type PodEvent } from '../pods/waiting.ts';
import { because } from '../reasons.ts';
import type { Site } from './site.ts';

export interface PodList {
  pods: Pod[];
  version: string;
}

export async function listPods({ api, owner }: Site): Promise<PodList> {
  const query = { labelSelector: `${childSelector(owner)},${MANAGED_SELECTOR}` };
  const { items, metadata } = await api.list<Pod>(pathOf('pods', owner.namespace), { query });
  return { pods: items.filter((pod) => belongsTo(pod.metadata, owner)), version: metadata.resourceVersion };
}

/** Tries until the pod exists. Once `wanted` is aborted no further try is made, and the answer may be undefined. */
export async function createPod(
  { api, owner, log }: Site,
  manifest: Pod,
  wanted: AbortSignal,
  onCause: (cause: Cause) => void,
): Promise<Pod | undefined> {
  const { name } = manifest.metadata;
  for (let failures = 1; !wanted.aborted; failures++) {
    try {
      const made = await api.create<Pod>(pathOf('pods', owner.namespace), manifest).catch((error) => {
        if (hasCode(error, 409)) return api.find<Pod>(pathOf('pods', owner.namespace, name));
        throw error;
      });
      if (made && belongsTo(made.metadata, owner) && !made.metadata.deletionTimestamp) return made;
      if (made) onCause(because('NameTaken', `an earlier pod named ${name} has not gone yet`));
    } catch (error) {
      log.debug({ err: error, pod: name }, 'the pod was not made');
      if (!isTransient(error) || failures >= 3) onCause(creationCause(error));
    }
    await pause(backoffMs(failures, 200, 3000), wanted);
  }
  return undefined;
}

/** The pod as the deletion left it, or undefined when it was not there. */
export function deletePod(site: Site, { metadata }: Pod, gracePeriodSeconds?: number): Promise<Pod | undefined> {
  const options = { preconditions: { uid: metadata.uid }, gracePeriodSeconds };
  return persist(
    site.signal,
    () =>
      site.api
        .delete<Pod>(pathOf('pods', metadata.namespace, metadata.name), options)
        .catch((error) => (hasCode(error, 404, 409) ? undefined : Promise.reject(error))),
    (error) => site.log.warn({ err: error, pod: metadata.name }, 'the pod was not deleted'),
  );
}

export async function causeFromEvents({ api }: Site, { metadata }: Pod): Promise<Cause | undefined> {
  const query = { fieldSelector: `involvedObject.uid=${metadata.uid}` };
  return eventCause((await api.list<PodEvent>(pathOf('events', metadata.namespace), { query })).items);
}
