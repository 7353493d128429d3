import type { Experiment } from '../../api/experiment.ts';
import type { RequestContext } from '../context.ts';
import { isFinalPhase } from '../finished/state.ts';
import { hasCode } from '../kube/api-error.ts';
import { pathOf } from '../kube/paths.ts';

/** A timer overflows after 25 days, and does not follow a correction of the clock, so a long TTL is waited in parts. */
const MAX_WAIT_MS = 6 * 3_600_000;
const CONFLICT_WAIT_MS = 1000;

/** Undefined when there is no TTL, or the experiment has not finished with its current spec. */
function expiresAt({ metadata, spec, status }: Experiment): number | undefined {
  const ttl = spec.ttlSecondsAfterFinished;
  const finished = isFinalPhase(status) && status?.observedGeneration === metadata.generation;
  const time = Date.parse(status?.completionTime ?? '');
  return finished && ttl !== undefined && !Number.isNaN(time) ? time + ttl * 1000 : undefined;
}

/**
 * Carries out `ttlSecondsAfterFinished`. Returns the milliseconds until the next check, if one is needed.
 * The garbage collector deletes the Trials and pods, and the finalizer of `storage.onDelete` applies as usual.
 */
export async function deleteIfExpired(context: RequestContext, experiment: Experiment): Promise<number | undefined> {
  const { api, owner, log } = context;
  const expiry = expiresAt(experiment);
  if (expiry === undefined) return undefined;
  if (expiry > Date.now()) return Math.min(expiry - Date.now(), MAX_WAIT_MS);

  const path = pathOf('experiments', owner.namespace, owner.name);
  const fresh = await api.find<Experiment>(path);
  if (fresh?.metadata.uid !== owner.uid) return undefined;
  if (expiresAt(fresh) !== expiry) return CONFLICT_WAIT_MS;
  // With these, the request fails if the experiment is edited, or deleted and created again, after that read.
  const preconditions = { uid: owner.uid, resourceVersion: fresh.metadata.resourceVersion };
  try {
    await api.delete(path, { preconditions, propagationPolicy: 'Background' });
    log.info({ ttlSecondsAfterFinished: fresh.spec.ttlSecondsAfterFinished }, 'deleted, since its TTL has expired');
  } catch (error) {
    if (!hasCode(error, 404, 409)) throw error;
    if (error.code === 409) return CONFLICT_WAIT_MS;
  }
  return undefined;
}
