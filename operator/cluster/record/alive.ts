import type { Experiment } from '../../api/experiment.ts';
import { API_VERSION, childName } from '../../api/names.ts';
import type { RequestContext } from '../context.ts';
import { isTransient, messageOf } from '../kube/api-error.ts';
import { pathOf } from '../kube/paths.ts';

/** Throws if the Experiment or its namespace is being deleted. Its Trials may go first then, and must stay recorded. */
export async function requireAlive({ api, owner }: RequestContext): Promise<void> {
  const { name, namespace, uid } = owner;
  const { metadata } = await api.get<Experiment>(pathOf('experiments', namespace, name));
  if (metadata.uid !== uid || metadata.deletionTimestamp) throw new Error('the Experiment is being deleted');
  // The operator may not read namespaces, but one that is being deleted refuses new objects.
  const spec = { experiment: name, number: 0, attempt: 0, parameters: {} };
  const probe = { apiVersion: API_VERSION, kind: 'Trial', metadata: { name: childName(name, 'dry-run') }, spec };
  await api.create(pathOf('trials', namespace), probe, { dryRun: 'All' }).catch((error) => {
    if (isTransient(error) || /being terminated/.test(messageOf(error))) throw error;
  });
}
