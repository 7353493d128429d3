import { because, type Cause } from '../../../reasons/table.ts';
import type { FoundTrial } from '../../../trial-runner/protocol/record.ts';
import { API_VERSION, trialName } from '../../api/names.ts';
import type { Trial } from '../../api/trial.ts';
import type { RequestContext } from '../context.ts';
import { fingerprint } from '../driver/fingerprint.ts';
import { isRefused } from '../driver/trial-reads.ts';
import { pathOf } from '../kube/paths.ts';
import { isNewer } from '../kube/watch.ts';
import { belongsTo, childMetadata, ownerOf } from '../ownership.ts';
import { FOLDER_ANNOTATION, folderOfTrial } from '../record/folder.ts';
import { parseTrial, type TrialState } from '../record/objects.ts';
import { isOver, laterOf, withAttempts } from './merge.ts';
import { isNamedAsTrialOf, trialsLabelledFor } from './origin.ts';

const CONCURRENCY = 16;

/** Makes the Trial exist, with that state, as one of the experiment's. */
export async function storeTrial(
  { api, owner }: RequestContext,
  existing: Trial | undefined,
  { spec, status }: TrialState,
  folder: string | undefined,
): Promise<Trial> {
  const name = trialName(owner.name, spec.number);
  const path = pathOf('trials', owner.namespace, name);
  const own = childMetadata(owner, name);
  const annotations = { ...existing?.metadata.annotations, ...(folder && { [FOLDER_ANNOTATION]: folder }) };
  const body = { apiVersion: API_VERSION, kind: 'Trial', spec };
  const labels = { ...existing?.metadata.labels, ...own.labels };
  let trial =
    existing ??
    (await api.create<Trial>(pathOf('trials', owner.namespace), { ...body, metadata: { ...own, annotations } }));
  const isOwn = belongsTo(trial.metadata, owner) && fingerprint(trial.metadata.labels) === fingerprint(labels);
  if (!isOwn || fingerprint(trial.spec) !== fingerprint(spec)) {
    trial = await api.patch<Trial>(path, [
      { op: 'replace', path: '/metadata/resourceVersion', value: trial.metadata.resourceVersion },
      { op: 'add', path: '/metadata/ownerReferences', value: own.ownerReferences },
      { op: 'add', path: '/metadata/labels', value: labels },
      { op: 'add', path: '/metadata/annotations', value: annotations },
      { op: 'replace', path: '/spec', value: spec },
    ]);
  }
  if (fingerprint(trial.status) === fingerprint(status)) return trial;
  const metadata = { name, resourceVersion: trial.metadata.resourceVersion };
  return api.replace<Trial>(`${path}/status`, { ...body, metadata, status });
}

/** A Trial that came before its Experiment may have been refused for that. */
export const stateOf = (trial: Trial): TrialState => ({
  spec: trial.spec,
  status: isRefused(trial) ? undefined : trial.status,
});

export interface TrialSources {
  folder?: string;
  root: string;
  /** The folder that the record's paths are under. */
  from: string;
  hasRecord: boolean;
  isPopulation: boolean;
}

/** One pass over the trials in a folder and the Trials from a backup. It can be repeated. */
export class TrialRestore {
  /** The trials that exist now, and those that the record shows as deleted. */
  readonly present = new Set<number>();
  readonly deleted = new Set<number>();
  /** They have files, but nothing tells their parameters. */
  readonly unknown: number[] = [];
  /** They have trained, and the folder has none of their attempts. */
  readonly withoutFiles: number[] = [];
  /** What prevents the restore. */
  cause?: Cause;
  /** All are as the record has them. */
  allRecorded = true;
  allOver = true;
  /** One named a deleted owner, so the garbage collector may have been about to delete it. */
  racedCollector = false;
  highestVersion = '';
  /** When the latest Trial that someone else made was created. */
  latestArrival = 0;
  readonly #context: RequestContext;
  readonly #sources: TrialSources;

  constructor(context: RequestContext, sources: TrialSources) {
    this.#context = context;
    this.#sources = sources;
  }

  async addFound(page: FoundTrial[]): Promise<void> {
    const { api, owner } = this.#context;
    const queue = page.values();
    const work = async (): Promise<void> => {
      for (const found of queue)
        await this.#restore(
          found,
          await api.find(pathOf('trials', owner.namespace, trialName(owner.name, found.number))),
        );
    };
    await Promise.all(Array.from({ length: CONCURRENCY }, work));
  }

  /** The Trials that the folder knows nothing of. */
  async addRest(): Promise<void> {
    const { folder, hasRecord } = this.#sources;
    for await (const trial of trialsLabelledFor(this.#context)) {
      const { number } = trial.spec;
      const theirs = folderOfTrial(trial);
      if (!this.present.has(number) && (theirs === folder || (!theirs && !hasRecord)))
        await this.#restore({ number }, trial);
    }
  }

  async #restore({ number, object, last }: FoundTrial, existing: Trial | undefined): Promise<void> {
    const { owner } = this.#context;
    const { folder, root, from, isPopulation } = this.#sources;
    const name = trialName(owner.name, number);
    if (existing && !this.#isOurs(existing, number)) {
      this.cause ??= because('NameTaken', `a Trial of another experiment is named ${name}; delete it if it stays`);
      return;
    }
    const parsed = object ? parseTrial(object, number, from, root) : undefined;
    const recorded = parsed?.spec.experiment === owner.name ? parsed : undefined;
    const later = laterOf(recorded, existing && stateOf(existing));
    if (!later) {
      if (object === null) this.deleted.add(number);
      else this.unknown.push(number);
      return;
    }
    if (isPopulation && last && last.attempt > later.spec.attempt) {
      const message = `${name} has had attempts since the backup, whose parameters are not known. Restore a later backup.`;
      this.cause ??= because('CannotRestore', message);
      return;
    }
    const state = withAttempts(later, last);
    const { metadata } = await storeTrial(this.#context, existing, state, folder);
    this.present.add(number);
    if (!last && state.status?.iteration) this.withoutFiles.push(number);
    this.allRecorded &&= later === recorded;
    this.allOver &&= isOver(state);
    if (isNewer(metadata.resourceVersion, this.highestVersion)) this.highestVersion = metadata.resourceVersion ?? '';
    if (!existing) return;
    this.racedCollector ||= ownerOf(existing.metadata) !== undefined && !belongsTo(existing.metadata, owner);
    if (later !== recorded)
      this.latestArrival = Math.max(this.latestArrival, Date.parse(metadata.creationTimestamp ?? '') || 0);
  }

  #isOurs(trial: Trial, number: number): boolean {
    const { folder } = this.#sources;
    const isThatTrial = isNamedAsTrialOf(trial, this.#context.owner) && trial.spec.number === number;
    return isThatTrial && !trial.metadata.deletionTimestamp && (folderOfTrial(trial) ?? folder) === folder;
  }
}
