import { basename } from 'node:path';
import { VOLUME_PATH } from '../../../trial-runner/protocol/layout.ts';
import type { Experiment } from '../../api/experiment.ts';
import { GROUP } from '../../api/names.ts';
import type { Trial } from '../../api/trial.ts';
import { hasRun } from '../finished/state.ts';
import { asOwner } from '../ownership.ts';
import { rootOf } from '../pods/worker-pod.ts';

/** The operator writes the folder's name on an Experiment and its Trials, since a backup may not keep their status. */
export const FOLDER_ANNOTATION = `${GROUP}/folder`;
/** A user's request to continue from the folder of that name. The operator removes it once that is done. */
export const RESTORE_ANNOTATION = `${GROUP}/restore-from`;

/** The name of the experiment that a folder is named after, if it is an experiment's. */
export function experimentOfFolder(folder: string): string | undefined {
  return /^([a-z0-9][-a-z0-9.]*)-[0-9a-f]{8}$/.exec(folder)?.[1];
}

/** Whether the status was written for this Experiment, and not restored from that of an earlier one. */
export function hasOwnStatus({ metadata, status }: Experiment): boolean {
  if (status?.folder) return status.folder.owner === metadata.uid;
  // The first release stored no owner.
  const own = rootOf(asOwner(metadata));
  return hasRun(status) && (status.directory ?? own) === own;
}

/** The experiment's folder as pods see it. After a restore it is named after the first Experiment's UID. */
export function folderOf(experiment: Experiment): string {
  return (hasOwnStatus(experiment) && experiment.status?.directory) || rootOf(asOwner(experiment.metadata));
}

export const folderNameOf = (experiment: Experiment): string => basename(folderOf(experiment));

/** The name of the folder that a Trial's experiment had. The first release shows it only in the status. */
export function folderOfTrial({ metadata, status }: Trial): string | undefined {
  const inPath = status?.logDir?.slice(VOLUME_PATH.length).split('/')[1];
  return metadata.annotations?.[FOLDER_ANNOTATION] ?? inPath;
}
