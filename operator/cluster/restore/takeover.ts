import { because, type Cause } from '../../../reasons/table.ts';
import type { FolderAnswer, FolderOwner } from '../../../trial-runner/protocol/record.ts';
import type { Experiment } from '../../api/experiment.ts';
import type { RequestContext } from '../context.ts';
import { isFinalPhase } from '../finished/state.ts';
import { hasCode } from '../kube/api-error.ts';
import { pathOf } from '../kube/paths.ts';
import { keyOf, type Owner } from '../ownership.ts';
import { RESTORE_ANNOTATION } from '../record/folder.ts';
import type { Origin } from './origin.ts';

export interface FolderFacts {
  origin: Required<Origin>;
  owner?: FolderOwner;
  survey: NonNullable<FolderAnswer['survey']>;
  recorded?: Experiment;
}

export function folderTaken(folder: string, takenBy: string): Cause {
  return because(
    'FolderInUse',
    `The Experiment ${takenBy} has taken over the folder ${folder}. Delete this one, or stop that one and take the ` +
      `folder back with the annotation ${RESTORE_ANNOTATION}=${folder}.`,
  );
}

/** Decides when a folder's earlier owner is gone. In another cluster, only the volume can show that. */
export class Takeover {
  readonly #context: RequestContext;
  readonly #namedAfter: (folder: string) => Owner | undefined;
  #seen?: { activity: string; at: number; changed: boolean };

  /** `namedAfter` finds the Experiment of this cluster whose UID is in a folder's name. */
  constructor(context: RequestContext, namedAfter: (folder: string) => Owner | undefined) {
    this.#context = context;
    this.#namedAfter = namedAfter;
  }

  /** Why the folder cannot be used yet, or `watching` while that is not known. */
  async obstacle({ origin, owner, survey, recorded }: FolderFacts): Promise<Cause | 'watching' | undefined> {
    const { folder, evidence } = origin;
    const isOwn = owner?.uid === this.#context.owner.uid;
    const original =
      isOwn || evidence === 'request' ? undefined : await this.#existing(owner ?? this.#namedAfter(folder));
    if (original) {
      return because(
        'FolderInUse',
        `The folder ${folder} belongs to the Experiment ${keyOf(original)}. Delete one of the two. If this volume is a ` +
          `copy, or to take the folder over, add the annotation ${RESTORE_ANNOTATION}=${folder}.`,
      );
    }
    // The comparison needs no clock that the clusters share.
    const now = performance.now();
    const { activity, beating, quietSeconds } = survey;
    if (this.#seen?.activity !== activity) this.#seen = { activity, at: now, changed: this.#seen !== undefined };
    const isAtRest = isOwn || isFinalPhase(recorded?.status) || recorded?.spec.suspend;
    if ((isAtRest && !beating) || now - this.#seen.at >= 1000 * quietSeconds) return undefined;
    if (!this.#seen.changed) return 'watching';
    const who = owner && !isOwn ? `The Experiment ${keyOf(owner)}, perhaps in another cluster,` : 'Another experiment';
    return because(
      'FolderInUse',
      `${who} is writing to the folder ${folder}. This one continues once that has stopped.`,
    );
  }

  async #existing(owner: Owner | undefined): Promise<Owner | undefined> {
    if (!owner) return undefined;
    const found = await this.#context.api
      .find<Experiment>(pathOf('experiments', owner.namespace, owner.name))
      .catch((error) => (hasCode(error, 403) ? undefined : Promise.reject(error)));
    return found?.metadata.uid === owner.uid ? owner : undefined;
  }
}
