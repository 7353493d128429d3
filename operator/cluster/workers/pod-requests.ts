import { because, type Cause } from '../../../reasons/table.ts';
import type { RequestContext } from '../context.ts';
import { hasCode, isTransient } from '../kube/api-error.ts';
import { backoffMs, retryUntilDone, wait } from '../kube/backoff.ts';
import { pathOf } from '../kube/paths.ts';
import type { Pod } from '../kube/pod.ts';
import { belongsTo, childSelector, MANAGED_SELECTOR } from '../ownership.ts';
import { stageOf } from '../pods/termination.ts';
import { creationCause, eventCause, type PodEvent } from '../pods/waiting.ts';

/**
 * In a terminated pod only another tool's sidecar can still run, and it keeps the GPU allocated until it exits. A lost
 * pod, should its node return, has nothing to save: its trials have gone on elsewhere.
 */
const SHORT_GRACE_SECONDS = 2;

export interface PodList {
  pods: Pod[];
  version: string;
}

export async function listPods({ api, owner }: RequestContext): Promise<PodList> {
  const query = { labelSelector: `${childSelector(owner)},${MANAGED_SELECTOR}` };
  const { items, metadata } = await api.list<Pod>(pathOf('pods', owner.namespace), { query });
  return { pods: items.filter((pod) => belongsTo(pod.metadata, owner)), version: metadata.resourceVersion };
}

/** Tries until the pod exists. Once `wanted` is aborted it stops trying, and may return undefined. */
export async function createPod(
  { api, pods, owner, log }: RequestContext,
  manifest: Pod,
  wanted: AbortSignal,
  onCause: (cause: Cause) => void,
): Promise<Pod | undefined> {
  const { name } = manifest.metadata;
  for (let failures = 1; !wanted.aborted; failures++) {
    try {
      const created = await pods.create(manifest).catch((error) => {
        if (hasCode(error, 409)) return api.find<Pod>(pathOf('pods', owner.namespace, name));
        throw error;
      });
      if (created && belongsTo(created.metadata, owner) && !created.metadata.deletionTimestamp) return created;
      if (created) onCause(because('NameTaken', `an earlier pod named ${name} still exists`));
    } catch (error) {
      log.debug({ err: error, pod: name }, 'cannot create the pod');
      if (!isTransient(error) || failures >= 3) onCause(creationCause(error));
    }
    await wait(backoffMs(failures, 200, 3000), wanted);
  }
  return undefined;
}

/** Returns the pod's state after the request, or undefined when it did not exist. */
export function requestDeletion({ api, sidecar }: RequestContext, pod: Pod, isLost = false): Promise<Pod | undefined> {
  const { namespace, name, uid } = pod.metadata;
  const gracePeriodSeconds = isLost || stageOf(pod, sidecar.image) === 'terminated' ? SHORT_GRACE_SECONDS : undefined;
  return api
    .delete<Pod>(pathOf('pods', namespace, name), { preconditions: { uid }, gracePeriodSeconds })
    .catch((error) => (hasCode(error, 404, 409) ? undefined : Promise.reject(error)));
}

/** Repeats the request until the API server accepts it. */
export function deletePod(context: RequestContext, pod: Pod, isLost: boolean): Promise<Pod | undefined> {
  return retryUntilDone(
    context.signal,
    () => requestDeletion(context, pod, isLost),
    (error) => context.log.warn({ err: error, pod: pod.metadata.name }, 'cannot delete the pod'),
  );
}

export async function causeFromEvents({ api }: RequestContext, { metadata }: Pod): Promise<Cause | undefined> {
  const query = { fieldSelector: `involvedObject.uid=${metadata.uid}` };
  return eventCause((await api.list<PodEvent>(pathOf('events', metadata.namespace), { query })).items);
}
