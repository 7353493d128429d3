import type { Experiment } from '../../api/experiment.ts';
import type { Metadata } from '../../api/metadata.ts';
import { hasFinalizer, setFinalizer } from '../deletion/finalizer.ts';
import { hasCode } from '../kube/api-error.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';
import { FOLDER_ANNOTATION, folderNameOf, hasOwnStatus, RESTORE_ANNOTATION } from './folder.ts';

/** What the operator reads in an Experiment's metadata. It changes without a new generation. */
export function marksOf(metadata: Metadata): string {
  const { annotations } = metadata;
  return JSON.stringify([hasFinalizer(metadata), annotations?.[FOLDER_ANNOTATION], annotations?.[RESTORE_ANNOTATION]]);
}

/** Null removes an annotation. */
export function annotate(
  api: KubeClient,
  { namespace, name, uid }: Metadata,
  annotations: Record<string, string | null>,
): Promise<Experiment> {
  return api.patch(pathOf('experiments', namespace, name), { metadata: { uid, annotations } });
}

/**
 * Sets the finalizer and the folder's annotation, also after `kubectl replace` has dropped them. Returns the
 * Experiment, or undefined if it is deleted.
 */
export async function keepMarks(api: KubeClient, given: Experiment): Promise<Experiment | undefined> {
  const purges = given.spec.storage?.onDelete === 'Delete';
  const experiment = purges === hasFinalizer(given.metadata) ? given : await setFinalizer(api, given.metadata, purges);
  if (!experiment || !hasOwnStatus(experiment)) return experiment;
  const { metadata, status } = experiment;
  // Before a trial has started there may be no folder to continue from.
  if (!status?.directory || !status.startTime || status.folder?.takenBy) return experiment;
  const folder = folderNameOf(experiment);
  const isGranted = metadata.annotations?.[RESTORE_ANNOTATION] === folder;
  if (metadata.annotations?.[FOLDER_ANNOTATION] === folder && !isGranted) return experiment;
  const annotations = { [FOLDER_ANNOTATION]: folder, ...(isGranted && { [RESTORE_ANNOTATION]: null }) };
  // An admission policy that refuses the annotation must not stop the experiment.
  return annotate(api, metadata, annotations).catch((error) =>
    hasCode(error, 400, 403, 422) ? experiment : Promise.reject(error),
  );
}
