import { basename } from 'node:path';
import type { Experiment } from '../../api/experiment.ts';
import { trialName } from '../../api/names.ts';
import type { Trial } from '../../api/trial.ts';
import type { RequestContext } from '../context.ts';
import { hasRun } from '../finished/state.ts';
import { pathOf } from '../kube/paths.ts';
import { childSelector, type Owner, ownerOf } from '../ownership.ts';
import {
  experimentOfFolder,
  FOLDER_ANNOTATION,
  folderNameOf,
  folderOfTrial,
  hasOwnStatus,
  RESTORE_ANNOTATION,
} from '../record/folder.ts';

/** Velero puts this on all that it restores, and it restores an Experiment before its status and its Trials. */
const RESTORED_LABEL = 'velero.io/restore-name';
/** A restore counts as over when it has created nothing for this long. */
export const RESTORE_GAP_MS = 60_000;

/**
 * What shows that an Experiment continues an earlier one.
 * - `request`: a user has named the folder.
 * - `backup`: a status or Trials have been restored with it.
 * - `annotation`: only the operator's annotation, which an edited copy of the Experiment has too.
 */
export interface Origin {
  evidence: 'request' | 'backup' | 'annotation';
  /** Absent if there was none, or while a backup has not shown it yet. */
  folder?: string;
}

export function isNamedAsTrialOf({ metadata, spec }: Trial, { name }: Pick<Owner, 'name'>): boolean {
  return spec.experiment === name && metadata.name === trialName(name, spec.number);
}

export async function* trialsLabelledFor({ api, owner }: RequestContext): AsyncGenerator<Trial> {
  const query = { labelSelector: childSelector(owner) };
  for await (const page of api.pages<Trial>(pathOf('trials', owner.namespace), { query }))
    yield* page.items.filter((trial) => isNamedAsTrialOf(trial, owner));
}

/** The Trials of a deleted Experiment still name it as their owner, until the garbage collector has deleted them. */
async function folderOfOwnerlessTrials(context: RequestContext): Promise<string | undefined> {
  for await (const trial of trialsLabelledFor(context)) {
    const folder = ownerOf(trial.metadata) ? undefined : folderOfTrial(trial);
    if (folder && experimentOfFolder(folder) === context.owner.name) return folder;
  }
  return undefined;
}

/** Undefined for an experiment that is new, or already runs in its folder. */
export async function findOrigin(context: RequestContext, experiment: Experiment): Promise<Origin | undefined> {
  const { metadata, spec, status } = experiment;
  const requested = metadata.annotations?.[RESTORE_ANNOTATION];
  if (hasOwnStatus(experiment)) {
    const takesBack = status?.folder?.takenBy && requested === folderNameOf(experiment);
    return takesBack ? { evidence: 'request', folder: requested } : undefined;
  }
  if (requested !== undefined) return { evidence: 'request', folder: requested };

  // A copy under another name is a new experiment.
  const ifOwn = (folder = ''): string | undefined =>
    experimentOfFolder(folder) === metadata.name ? folder : undefined;
  const annotated = ifOwn(metadata.annotations?.[FOLDER_ANNOTATION]);
  const restored = ifOwn(basename(status?.directory ?? '')) ?? (await folderOfOwnerlessTrials(context));
  if (restored || hasRun(status)) return { evidence: 'backup', folder: annotated ?? restored };
  const byVelero = metadata.labels?.[RESTORED_LABEL] !== undefined;
  if (annotated && spec.storage) return { evidence: byVelero ? 'backup' : 'annotation', folder: annotated };
  const isYoung = Date.now() - Date.parse(metadata.creationTimestamp ?? '') < RESTORE_GAP_MS;
  return byVelero && isYoung ? { evidence: 'backup' } : undefined;
}
